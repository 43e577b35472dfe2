import { createHash } from 'node:crypto';
import { DAY_MS } from '../../../core/report/periods.js';
import type { EpisodeKind, EpisodeRecord } from '../../../core/report/record.js';
import type { Store } from '../../../platform/store/store.js';
import { DEMO_AGENT, DEMO_NODES, type DemoNode } from './racks.js';

const MINUTE_MS = 60_000;
const DAYS = 90;
const EPISODES = 330;
const GPUS = 8;

interface Plot {
  kind: EpisodeKind;
  fault?: { check: string; code?: string };
  actions: string[];
  /** About so long the node is out. */
  minutes: number;
}

const xid = (code: string): Plot['fault'] => ({ check: 'GpuXidError', code });

/** Each with how often it comes, against the others. */
const PLOTS: [number, Plot][] = [
  [6, { kind: 'repair', fault: xid('79'), actions: ['reboot'], minutes: 110 }],
  [1, { kind: 'repair', fault: xid('79'), actions: ['reboot', 'reboot'], minutes: 420 }],
  [5, { kind: 'repair', fault: xid('119'), actions: ['gpu-reset'], minutes: 45 }],
  [3, { kind: 'repair', fault: xid('48'), actions: ['gpu-reset', 'reboot'], minutes: 150 }],
  [2, { kind: 'repair', fault: { check: 'GpuNvlinkWatch' }, actions: ['reboot'], minutes: 200 }],
  [4, { kind: 'self-clear', fault: { check: 'InfiniBandLinkDown' }, actions: [], minutes: 25 }],
  [2, { kind: 'false-alarm', fault: { check: 'GpuThermalWatch' }, actions: [], minutes: 60 }],
];
const UPGRADE: Plot = { kind: 'planned', actions: ['reboot'], minutes: 25 };

/** Stores made-up records of the demonstration's nodes, so that the report has something to show. */
export async function addPast(store: Store, now: number): Promise<void> {
  const plots = PLOTS.flatMap(([weight, plot]) => Array<Plot>(weight).fill(plot));
  const faults = Array.from({ length: EPISODES }, (_, index) => {
    // A few machines fail far more often than the rest.
    const node = DEMO_NODES[(37 * Math.floor(DEMO_NODES.length * chance('node', index) ** 2) + 40) % DEMO_NODES.length];
    const plot = plots[Math.floor(plots.length * chance('plot', index))];
    return { node, plot, at: now - DAY_MS * (0.5 + (DAYS - 1) * chance('time', index)) };
  });
  const upgrade = DEMO_NODES.map((node, index) => ({
    node,
    plot: UPGRADE,
    at: now - 12 * DAY_MS + index * 15 * MINUTE_MS,
  }));
  const records = [...faults, ...upgrade].flatMap(({ node, plot, at }, index) =>
    node && plot ? recordOf(node, plot, Math.round(at), index) : [],
  );
  const size = { nodes: DEMO_NODES.length, gpus: GPUS * DEMO_NODES.length };
  await Promise.all([
    store.records.add(records),
    ...Array.from({ length: DAYS + 1 }, (_, day) => store.fleetSizes.add({ ...size, at: now - day * DAY_MS })),
  ]);
}

function recordOf(
  { name, labels }: DemoNode,
  { kind, fault, actions, minutes }: Plot,
  at: number,
  index: number,
): EpisodeRecord {
  const took = Math.round(minutes * MINUTE_MS * (0.4 + 1.2 * chance('length', index)));
  const [uid, from, endedAt] = [`made-up-${name}`, at + 60 + Math.round(200 * chance('cordon', index)), at + took];
  const attempts = actions.map((action, turn): EpisodeRecord['attempts'][number] => {
    const startedAt = Math.round(at + took * (0.5 + turn / 4));
    return {
      action,
      faults: fault ? ['fault'] : [],
      startedAt,
      finishedAt: startedAt + MINUTE_MS,
      result: 'succeeded',
    };
  });
  return {
    ...{
      id: `made-up-${index}`,
      node: name,
      number: 0,
      kind,
      labels,
      gpus: GPUS,
      machine: { uid },
      hardware: [`node:${uid}`],
    },
    ...{ openedAt: at, endedAt, outcome: 'released', outOfService: [{ from, until: endedAt }], phases: {} },
    faults: fault
      ? [
          {
            ...fault,
            id: 'fault',
            agent: DEMO_AGENT,
            message: 'Made up by the sandbox',
            entities: [],
            at,
            clearedAt: endedAt,
          },
        ]
      : [],
    ...(actions.length > 0 && { drainTook: Math.round(took / 3) }),
    podsRemoved: actions.length > 0 ? index % 4 : 0,
    ...{ pods: [], attempts, verifications: [], acts: [], workloads: [] },
  };
}

/** From 0 up to 1, and the same in every sandbox. */
function chance(what: string, index: number): number {
  return createHash('sha256').update(`${what} ${index}`).digest().readUInt32BE() / 2 ** 32;
}
