import type { Operations } from '../../client/index.js';
import { plural } from '../../core/text.js';
import { nodeName, selector, orderCommand, text, UsageError, type OperatorOptions } from '../command.js';
import { nodeTable } from '../node-table.js';
import { withOperations } from '../operations.js';
import { print } from '../output.js';
import { confirm } from '../terminal.js';

interface Options extends OperatorOptions {
  selector?: string;
  reason: string;
  yes?: boolean;
}

export default orderCommand(
  'release',
  'Dismiss faults and return nodes to service. A repair that is under way ends first.',
  'release gpu-2 --reason "false alarm"',
  'release --selector rack=r7 --reason "the switch is mended"',
)
  .argument('[node]', 'the node', nodeName)
  .option('-l, --selector <selector>', 'every open node with these labels, after a preview', selector)
  .requiredOption('--reason <text>', 'why, for the history', text)
  .option('-y, --yes', 'do not ask')
  .action((node: string | undefined, options: Options) => {
    if (!node === !options.selector) throw new UsageError('name one node, or give --selector');
    return withOperations(options, async (operations) => {
      const { reason } = options;
      const result = await (node ? operations.release({ node, reason }) : releaseSelected(operations, options));
      const { released, skipped } = result;
      print(options, result, [
        released.length > 0 ? `Releasing ${node ?? plural(released.length, 'node')}.` : 'No node to release.',
        ...leftAlone(skipped),
      ]);
    });
  });

async function releaseSelected(
  { previewReleaseMany, releaseMany }: Operations,
  { selector, reason, yes }: Options,
): ReturnType<Operations['releaseMany']> {
  if (yes) return releaseMany({ selector, reason });
  const { nodes, skipped, confirm: asShown } = await previewReleaseMany({ selector });
  if (nodes.length === 0) return { released: [], skipped };
  await confirm([...nodeTable(nodes), ...leftAlone(skipped)], `Release ${plural(nodes.length, 'node')}?`);
  return releaseMany({ selector, reason, ...asShown });
}

function leftAlone(skipped: { why: string }[]): string[] {
  return skipped.map(({ why }) => `Left alone: ${why}`);
}
