import { nodeName, signedCommand, text, type CommonOptions } from '../command.js';
import { print } from '../output.js';
import { withNode } from '../targets.js';

export default signedCommand('unhold', 'End a hold. The node is then repaired or released.', 'unhold gpu-2')
  .argument('<node>', 'the node', nodeName)
  .option('--reason <text>', 'why, for the history', text)
  .action((node: string, options: CommonOptions & { reason?: string }) =>
    withNode(options, node, async ({ nodes }) => {
      await nodes.unhold(node, options.reason);
      print(options, await nodes.status(node), [`${node} is no longer on hold.`]);
    }),
  );
