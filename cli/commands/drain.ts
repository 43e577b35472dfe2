import { nodeName, signedCommand, text, type CommonOptions } from '../command.js';
import { print } from '../output.js';
import { withNode } from '../targets.js';

export default signedCommand(
  'drain',
  'End a waiting drain by deleting its pods.',
  'drain gpu-2 --force --reason "the job has a checkpoint"',
)
  .argument('<node>', 'the node', nodeName)
  .requiredOption('--force', 'delete the pods, whatever their policies and budgets say')
  .requiredOption('--reason <text>', 'why, for the history', text)
  .action((node: string, options: CommonOptions & { reason: string }) =>
    withNode(options, node, async ({ nodes }) => {
      await nodes.forceDrain(node, options.reason);
      print(options, await nodes.status(node), [`The pods that ${node} waits for will be deleted.`]);
    }),
  );
