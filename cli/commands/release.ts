import type { Operations } from '../../client/index.js';
import { plural } from '../../core/text.js';
import { nodeName, selector, orderCommand, text, UsageError, type OperatorOptions } from '../command.js';
import { leftAlone, nodeTable } from '../node-table.js';
import { withOperations } from '../operations.js';
import { print } from '../output.js';
import { confirm } from '../terminal.js';

interface Options extends OperatorOptions {
  selector?: string;
  agent?: string;
  check?: string;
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
  .option(
    '--agent <agent>',
    "only this monitor's faults, also silenced ones; on every node, unless you pick some",
    text,
  )
  .option('--check <check>', "only this check's faults, in the same way", text)
  .requiredOption('--reason <text>', 'why, for the history', text)
  .option('-y, --yes', 'do not ask')
  .action((node: string | undefined, options: Options) => {
    const { selector, agent, check, reason } = options;
    if (node ? selector : !(selector ?? agent ?? check))
      throw new UsageError('name one node, or give --selector, --agent or --check');
    return withOperations(options, async (operations) => {
      const result = await (node
        ? operations.release({ node, agent, check, reason })
        : releaseSelected(operations, options));
      const { released, skipped } = result;
      print(options, result, [
        released.length > 0 ? `Releasing ${node ?? plural(released.length, 'node')}.` : 'No node to release.',
        ...leftAlone(skipped),
      ]);
    });
  });

async function releaseSelected(
  { previewReleaseMany, releaseMany }: Operations,
  { selector, agent, check, reason, yes }: Options,
): ReturnType<Operations['releaseMany']> {
  const which = { selector, agent, check };
  if (yes) return releaseMany({ ...which, reason });
  const { nodes, skipped, effects, confirm: asShown } = await previewReleaseMany(which);
  if (nodes.length === 0) return { released: [], skipped };
  await confirm([...nodeTable(nodes), ...leftAlone(skipped), ...effects], `Release ${plural(nodes.length, 'node')}?`);
  return releaseMany({ ...which, reason, ...asShown });
}
