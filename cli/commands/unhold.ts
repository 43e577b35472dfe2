import { nodeName, orderCommand, text, type OperatorOptions } from '../command.js';
import { withOperations } from '../operations.js';
import { print } from '../output.js';

export default orderCommand('unhold', 'End a hold. The node is then repaired or released.', 'unhold gpu-2')
  .argument('<node>', 'the node', nodeName)
  .option('--reason <text>', 'why, for the history', text)
  .action((node: string, options: OperatorOptions & { reason?: string }) =>
    withOperations(options, async ({ unhold }) => {
      const view = await unhold({ node, reason: options.reason });
      print(options, view, [`${node} is no longer on hold.`]);
    }),
  );
