import { timeText } from '../../core/duration.js';
import { operatorCommand, count, nodeName, type OperatorOptions } from '../command.js';
import { withOperations } from '../operations.js';
import { heading, print } from '../output.js';

export default operatorCommand(
  'history',
  "Show a node's faults, decisions, repairs and who intervened.",
  'history gpu-2',
)
  .argument('<node>', 'the node', nodeName)
  .option('--limit <count>', 'how many of the latest entries to show', count, 200)
  .action((node: string, options: OperatorOptions & { limit: number }) =>
    withOperations(options, async ({ getHistory }) => {
      const { items: entries } = await getHistory({ node, limit: options.limit });
      const rows = entries.map(({ at, node, episode, kind, by, text }) => [
        timeText(Date.parse(at)),
        node ? String(episode ?? '-') : 'fleet',
        kind,
        kind === 'operator' ? `${by}: ${text}` : text,
      ]);
      print(
        options,
        entries,
        rows.length > 0 ? [heading('TIME', 'EPISODE', 'KIND', 'WHAT'), ...rows] : [`${node} has no history.`],
      );
    }),
  );
