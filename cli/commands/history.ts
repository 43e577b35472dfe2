import { timeText } from '../../core/duration.js';
import { command, count, nodeName, type CommonOptions } from '../command.js';
import { withLazaret } from '../connections.js';
import { heading, print } from '../output.js';
import { requireNode } from '../targets.js';

export default command('history', "Show a node's faults, decisions, repairs and who intervened.", 'history gpu-2')
  .argument('<node>', 'the node', nodeName)
  .option('--limit <count>', 'how many of the latest entries to show', count, 200)
  .action((node: string, options: CommonOptions & { limit: number }) =>
    withLazaret(options, async ({ nodes }, config) => {
      const entries = await nodes.history(node, options.limit);
      if (!entries.some((entry) => entry.node)) await requireNode(config, await nodes.status(node));
      const rows = entries.map(({ at, node, episode, kind, by, text }) => [
        timeText(at),
        node ? String(episode ?? '-') : 'fleet',
        kind,
        kind === 'operator' ? `${by}: ${text}` : text,
      ]);
      print(
        options,
        entries.map((entry) => ({ ...entry, at: new Date(entry.at).toISOString() })),
        rows.length > 0 ? [heading('TIME', 'EPISODE', 'KIND', 'WHAT'), ...rows] : [`${node} has no history.`],
      );
    }),
  );
