import { setTimeout as sleep } from 'node:timers/promises';
import type { Operations } from '../../client/index.js';
import { allPages } from '../../core/list-pages.js';
import { messageOf, printable } from '../../core/text.js';
import { operatorCommand, nodeName, selector, UsageError, type OperatorOptions } from '../command.js';
import { incidentTable } from '../incident-table.js';
import { nodeDetails, nodeTable } from '../node-table.js';
import { withOperations } from '../operations.js';
import { print, toJson, type Line } from '../output.js';
import { untilInterrupted } from '../terminal.js';

interface Options extends OperatorOptions {
  stuck?: boolean;
  silenced?: boolean;
  selector?: string;
  watch?: boolean;
}

interface Snapshot {
  json: unknown;
  lines: Line[];
  warning?: string;
}

const WATCH_PAUSE_MS = 1000;
const SILENCES_ON = 'A silence is on. To see the faults that it hides: lazaret status --silenced';

export default operatorCommand('status', 'Show the open nodes, or one node in full.', 'status --stuck', 'status gpu-2')
  .argument('[node]', 'the node', nodeName)
  .option('--stuck', 'only nodes that need a person, or whose step has kept failing for five minutes')
  .option('-l, --selector <selector>', 'only nodes with these labels', selector)
  .option('--silenced', 'the nodes with a silenced fault instead')
  .option('-w, --watch', 'keep showing changes; with -o json, one line for each')
  .action((node: string | undefined, options: Options) => {
    const filter = (['stuck', 'selector', 'silenced'] as const).find((name) => options[name]);
    if (node && filter) throw new UsageError(`--${filter} picks from all nodes; leave out the name`);
    return withOperations(options, async (operations) => {
      async function look(): Promise<Snapshot> {
        const seen = await (node ? lookAtOne(operations, node) : lookAtAll(operations, options));
        const { restored, silences } = await operations.getBreaker();
        const hint = silences.length > 0 && !node && !options.silenced ? [SILENCES_ON] : [];
        return { ...seen, lines: [...seen.lines, ...hint], warning: restored && `Standing still: ${restored}.` };
      }
      // A watch outlasts errors, but not a wrong name or token.
      const { json, lines, warning } = await look();
      if (options.watch) return watch(look, options);
      if (warning) console.error(warning);
      print(options, json, lines);
    });
  });

async function lookAtOne({ getNode }: Operations, node: string): Promise<Snapshot> {
  const view = await getNode({ node });
  return { json: view, lines: nodeDetails(view) };
}

async function lookAtAll(
  { listNodes, listIncidents }: Operations,
  { stuck, silenced, selector }: Options,
): Promise<Snapshot> {
  const views = await allPages((page) => listNodes({ stuck, silenced, selector, ...page }));
  if (views.length === 0)
    return { json: views, lines: [`No node is ${stuck ? 'stuck' : silenced ? 'silenced' : 'open'}.`] };
  const named = new Set(views.flatMap(({ incident }) => incident ?? []));
  const incidents = named.size > 0 ? (await listIncidents()).items.filter(({ name }) => named.has(name)) : [];
  return {
    json: views,
    lines: [...(incidents.length > 0 ? [...incidentTable(incidents), ''] : []), ...nodeTable(views)],
  };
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
