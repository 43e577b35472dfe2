import { nodeName, signedCommand, text, type CommonOptions } from '../command.js';
import { withLazaret } from '../connections.js';
import { print } from '../output.js';

export default signedCommand(
  'drain',
  'End a waiting drain by deleting its pods.',
  'drain gpu-2 --force --reason "the job has a checkpoint"',
)
  .argument('<node>', 'the node', nodeName)
  .requiredOption('--force', 'delete the pods, whatever their policies and budgets say')
  .requiredOption('--reason <text>', 'why, for the history', text)
  .action((node: string, options: CommonOptions & { reason: string }) =>
    withLazaret(options, async ({ nodes }) => {
      await nodes.forceDrain(node, options.reason);
      print(options, await nodes.status(node), [`The pods that ${node} waits for will be deleted.`]);
    }),
  );
