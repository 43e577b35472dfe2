import type { Nodes } from '../../client/index.js';
import type { Config } from '../../config/schema.js';
import type { Node } from '../../core/kubernetes.js';
import { plural } from '../../core/text.js';
import { nodeName, selector, signedCommand, text, UsageError, type CommonOptions } from '../command.js';
import { withKube } from '../connections.js';
import { nodeTable } from '../node-table.js';
import { print } from '../output.js';
import { selectsNothing, withNode } from '../targets.js';
import { confirm } from '../terminal.js';

interface Options extends CommonOptions {
  selector?: string;
  reason: string;
  yes?: boolean;
}

export default signedCommand(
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
    return withNode(options, node, async ({ nodes }, config) => {
      const plan = await nodes.planRelease(node ? [node] : await openAndSelected(nodes, config, options.selector));
      const skipped = plan.skipped.map(({ why }) => why);
      if (node && skipped[0]) throw new Error(skipped[0]);
      const many = plural(plan.nodes.length, 'node');
      const leftAlone = skipped.map((why) => `Left alone: ${why}`);
      if (!node && !options.yes && plan.nodes.length > 0) {
        await confirm([...nodeTable(plan.nodes), ...leftAlone], `Release ${many}?`);
      }
      await plan.apply(options.reason);
      print(options, { released: plan.nodes.map((view) => view.node), skipped: plan.skipped }, [
        plan.nodes.length > 0 ? `Releasing ${node ?? many}.` : 'No node to release.',
        ...leftAlone,
      ]);
    });
  });

async function openAndSelected(nodes: Nodes, config: Config, labelSelector = ''): Promise<string[]> {
  const { nodePath } = await import('../../platform/kube/paths.js');
  const selected = await withKube(config, (kube) => kube.list<Node>(nodePath(), { query: { labelSelector } }));
  const nothing = selected.length === 0 && (await selectsNothing(config, labelSelector));
  if (nothing) throw new Error(nothing);
  const names = new Set(selected.map(({ metadata }) => metadata.name));
  return (await nodes.open()).map((view) => view.node).filter((name) => names.has(name));
}
