import { nodeName, orderCommand, text, type OperatorOptions } from '../command.js';
import { withOperations } from '../operations.js';
import { print } from '../output.js';

export default orderCommand(
  'abandon',
  'Stop waiting for a request whose provider will not answer. Make sure first that it can no longer take effect.',
  'abandon gpu-2 --reason "the gateway is switched off"',
)
  .argument('<node>', 'the node', nodeName)
  .requiredOption('--reason <text>', 'why, for the history', text)
  .action((node: string, options: OperatorOptions & { reason: string }) =>
    withOperations(options, async ({ abandon }) => {
      const view = await abandon({ node, reason: options.reason });
      print(options, view, [`${node} no longer waits for the request.`]);
    }),
  );
