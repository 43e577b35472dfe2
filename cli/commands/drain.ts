import { nodeName, orderCommand, text, type OperatorOptions } from '../command.js';
import { withOperations } from '../operations.js';
import { print } from '../output.js';

export default orderCommand(
  'drain',
  'End a waiting drain by deleting its pods.',
  'drain gpu-2 --force --reason "the job has a checkpoint"',
)
  .argument('<node>', 'the node', nodeName)
  .requiredOption('--force', 'delete the pods, whatever their policies and budgets say')
  .requiredOption('--reason <text>', 'why, for the history', text)
  .action((node: string, options: OperatorOptions & { reason: string }) =>
    withOperations(options, async ({ forceDrain }) => {
      const view = await forceDrain({ node, reason: options.reason });
      print(options, view, [`The pods that ${node} waits for will be deleted.`]);
    }),
  );
