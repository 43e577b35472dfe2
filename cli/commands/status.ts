import { setTimeout as sleep } from 'node:timers/promises';
import type { Nodes } from '../../client/index.js';
import { messageOf, printable } from '../../core/text.js';
import { command, nodeName, UsageError, type CommonOptions } from '../command.js';
import { nodeDetails, nodeTable } from '../node-table.js';
import { print, toJson, type Line } from '../output.js';
import { withNode } from '../targets.js';
import { untilInterrupted } from '../terminal.js';

interface Options extends CommonOptions {
  stuck?: boolean;
  watch?: boolean;
}

interface Snapshot {
  json: unknown;
  lines: Line[];
  warning?: string;
}

const WATCH_PAUSE_MS = 1000;

export default command('status', 'Show the open nodes, or one node in full.', 'status --stuck', 'status gpu-2')
  .argument('[node]', 'the node', nodeName)
  .option('--stuck', 'only nodes that need a person, or whose step has kept failing for five minutes')
  .option('-w, --watch', 'keep showing changes; with -o json, one line for each')
  .action((node: string | undefined, options: Options) => {
    if (node && options.stuck) throw new UsageError('--stuck picks from all nodes; leave out the name');
    return withNode(options, node, async ({ nodes, breaker }) => {
      async function look(): Promise<Snapshot> {
        const seen = await (node ? lookAtOne(nodes, node) : lookAtAll(nodes, options));
        const { restored } = await breaker.status();
        return { ...seen, warning: restored && `Standing still: ${restored}.` };
      }
      if (options.watch) return watch(look, options);
      const { json, lines, warning } = await look();
      if (warning) console.error(warning);
      print(options, json, lines);
    });
  });

async function lookAtOne(nodes: Nodes, node: string): Promise<Snapshot> {
  const view = await nodes.status(node);
  return { json: view, lines: nodeDetails(view) };
}

async function lookAtAll(nodes: Nodes, { stuck }: Options): Promise<Snapshot> {
  const views = (await nodes.open()).filter((view) => view.stuck || !stuck);
  return { json: views, lines: views.length > 0 ? nodeTable(views) : [`No node is ${stuck ? 'stuck' : 'open'}.`] };
}

async function watch(look: () => Promise<Snapshot>, options: Options): Promise<void> {
  const signal = untilInterrupted();
  const redraws = process.stdout.isTTY && options.output === 'text';
  let shown = '';
  const show = ({ json, lines, warning = '' }: Snapshot): void => {
    const state = toJson(json, 0);
    if (state + warning === shown && !redraws) return;
    shown = state + warning;
    if (redraws) console.clear();
    if (warning) console.error(warning);
    if (options.output === 'json') console.log(state);
    else print(options, json, [...lines, '']);
  };
  // People watch during outages, so a failed look ends nothing.
  const warn = (error: unknown): void => console.error(`lazaret: cannot refresh: ${printable(messageOf(error))}`);
  while (!signal.aborted) {
    await look().then(show, warn);
    await sleep(WATCH_PAUSE_MS, undefined, { signal }).catch(() => undefined);
  }
}
