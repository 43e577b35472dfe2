import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { DAY_MS, HOUR_MS } from '../../core/report/periods.js';
import type { EpisodeRecord } from '../../core/report/record.js';
import type { Report } from '../../core/report/report.js';
import { Store } from '../../platform/store/store.js';
import { outage } from '../../test/core/report/support.js';
import { CLEAN_ENV, MAIN } from '../../test/support/lazaret.js';
import type { Figures, Workload } from '../lab/figures.js';
import { inLab, names } from '../lab/lab.js';

const DAYS = 365;
/** The higher of the two rates that Meta has published, for each node and day (arXiv 2410.21680). */
const FAILURE_RATE = 6.5 / 1000;
const PLANNED_EVERY_DAYS = 91;
const RACK = 'example.com/rack';
const VIEWS = { 'by node, as JSON, s': ['-o', 'json'], 'by rack, as HTML, s': ['--by', RACK, '-o', 'html'] };

export const report: Workload = {
  title: 'lazaret report over a year of 10,000 nodes, from its start to its exit',
  targets: Object.fromEntries(Object.keys(VIEWS).map((view) => [view, { atMost: 5 }])),
  run: (scale) =>
    inLab(async ({ servers: { mongoUri: uri }, atEnd }) => {
      const store = await Store.open({ uri, database: 'lazaret', retention: DAY_MS });
      atEnd(() => store.close());
      await store.createIndexes();
      const episodes = await storeYear(store, names('node', 10_000 * scale));

      const figures: Figures = { episodes };
      for (const [view, options] of Object.entries(VIEWS)) {
        const started = performance.now();
        const { stdout } = await promisify(execFile)(
          process.execPath,
          [MAIN, 'report', '--since', '366d', ...options],
          {
            env: { ...CLEAN_ENV, MONGODB_URI: uri },
            maxBuffer: 2 ** 28,
          },
        );
        figures[view] = (performance.now() - started) / 1000;
        const counted = options.includes('json') ? (JSON.parse(stdout) as Report).totals.episodes : episodes;
        if (counted !== episodes) throw new Error(`the report counts ${counted} of ${episodes} episodes`);
      }
      return figures;
    }),
};

/** Returns how many episodes that was. */
async function storeYear(store: Store, nodes: string[]): Promise<number> {
  const start = Date.now() - DAYS * DAY_MS;
  let [turn, episodes] = [0, 0];
  for (let day = 0; day < DAYS; day++) {
    const at = start + day * DAY_MS;
    const failing = Array.from(
      { length: Math.ceil(FAILURE_RATE * nodes.length) },
      () => (turn++ * 7919) % nodes.length,
    );
    const planned = [...nodes.keys()].filter((index) => index % PLANNED_EVERY_DAYS === day % PLANNED_EVERY_DAYS);
    const records = [
      ...failing.map((index) => recordOf(nodes[index]!, index, at, false)),
      ...planned.map((index) => recordOf(nodes[index]!, index, at + 12 * HOUR_MS, true)),
    ];
    await store.records.add(records);
    await store.fleetSizes.add({ at, nodes: nodes.length, gpus: 8 * nodes.length });
    episodes += records.length;
  }
  return episodes;
}

/** With as many labels, faults and pods as a busy GPU node has. */
function recordOf(node: string, index: number, at: number, isPlanned: boolean): EpisodeRecord {
  const endedAt = at + (1 + (index % 9)) * HOUR_MS;
  const record = outage(node, 0, 1, { actions: isPlanned ? ['reboot'] : ['gpu-reset', 'reboot'] });
  const faults = [0, 1].map((gpu) => ({
    ...record.faults[0]!,
    ...{
      at,
      id: `fault-${gpu}`,
      code: String(40 + (index % 50)),
      gpu: `GPU-${index}-${gpu}-0000-0000-0000-000000000000`,
    },
    message: 'NVRM: Xid (PCI:0000:3b:00): 79, pid=1234, name=python3, GPU has fallen off the bus. '.repeat(2),
  }));
  const labels = names('example.com/some-label', 20).map((key) => [key, 'the-value-of-a-label']);
  return {
    ...record,
    ...{
      id: `${node}/${at}`,
      openedAt: at,
      endedAt,
      outOfService: [{ from: at + 50, until: endedAt }],
      drainTook: 60_000,
    },
    ...(isPlanned ? { kind: 'planned', faults: [] } : { faults }),
    attempts: record.attempts.map((attempt) => ({
      ...attempt,
      startedAt: at + 60_000,
      faults: ['fault-0', 'fault-1'],
    })),
    labels: { ...Object.fromEntries(labels), [RACK]: `rack-${Math.floor(index / 18)}` },
    pods: names('training/a-worker-of-some-job', 8),
  };
}
