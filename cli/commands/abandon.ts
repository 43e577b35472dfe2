import { nodeName, signedCommand, text, type CommonOptions } from '../command.js';
import { print } from '../output.js';
import { withNode } from '../targets.js';

export default signedCommand(
  'abandon',
  'Stop waiting for a request whose provider will not answer. Make sure first that it can no longer take effect.',
  'abandon gpu-2 --reason "the gateway is switched off"',
)
  .argument('<node>', 'the node', nodeName)
  .requiredOption('--reason <text>', 'why, for the history', text)
  .action((node: string, options: CommonOptions & { reason: string }) =>
    withNode(options, node, async ({ nodes }) => {
      await nodes.abandon(node, options.reason);
      print(options, await nodes.status(node), [`${node} no longer waits for the request.`]);
    }),
  );
