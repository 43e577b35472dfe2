/** A comparison over documents in memory. Their statuses are as the real modules write them in test/peers. */
import { BSON } from 'mongodb';
import { parseConfig } from '../../../config/load.js';
import type { Silence } from '../../../core/controls.js';
import type { Node, Pod } from '../../../core/kubernetes.js';
import { emptyLedger, type Ledger } from '../../../core/ledger.js';
import { splitStamp } from '../../../core/stamp.js';
import { compare, type Terms } from '../../../nvsentinel/compare/compare.js';
import type { TheirRequest } from '../../../nvsentinel/compare/difference.js';
import type { OptOutChange } from '../../../nvsentinel/compare/opt-out-log.js';
import { readReport } from '../../../nvsentinel/compare/report.js';
import type { Sources } from '../../../nvsentinel/compare/sources.js';
import type { TheirEvent } from '../../../nvsentinel/store/their-store.js';
import { gpuFault, type SandboxEvent } from '../../../tools/sandbox/cluster/index.js';
import { at, entities, gpuNode, NOW, type NodeFields } from '../../core/support.js';
import { theirDocument } from '../../support/nvsentinel.js';

type Fields = Partial<SandboxEvent>;

/** What their modules made of an event. Times are seconds after `NOW`. */
export interface Outcome {
  status?: string;
  drain?: string;
  drainedAt?: number;
  remediated?: boolean;
  remediatedAt?: number;
  request?: { kind: keyof typeof EFFECTS; finishedAt?: number; hasFailed?: boolean };
}

export type Line = [seconds: number, event: Fields, outcome?: Outcome];

export interface World {
  settings?: object;
  /** By default n1, as their last status leaves it. */
  nodes?: Node[];
  pods?: Pod[];
  optOuts?: OptOutChange[];
  silences?: Silence[];
  ledger?: Ledger;
  handedBackAt?: number;
  isTripped?: boolean;
  terms?: Partial<Terms>;
}

const EFFECTS = { RebootNode: 'reboot', GPUReset: 'gpu-reset', TerminateNode: 'replace' } as const;

export const time = (seconds: number) => NOW + seconds * 1000;
export const on = (text: string) => ({ entitiesImpacted: entities(text) });

/** It asks for no repair, unless told to. */
export const fault = (fields: Fields = {}): Fields => ({ recommendedAction: 'NONE', ...fields });
export const healthy = (fields: Fields = {}) =>
  fault({ isHealthy: true, isFatal: false, errorCode: [], ...on(''), ...fields });

export const QUARANTINED = { status: 'Quarantined', drain: 'Succeeded' };
export const ALREADY = { status: 'AlreadyQuarantined', drain: 'AlreadyDrained' };
export const RELEASED = { status: 'UnQuarantined', drain: 'Succeeded', remediated: true };
export const cancelledAt = (remediatedAt?: number) => ({
  ...QUARANTINED,
  status: 'Cancelled',
  remediated: true,
  remediatedAt,
});

export function requested(
  kind: keyof typeof EFFECTS,
  remediatedAt: number,
  request: Omit<Outcome['request'], 'kind'> = {},
) {
  return { remediated: true, remediatedAt, request: { kind, ...request } };
}

export function heldNode({ annotations, ...fields }: NodeFields = {}) {
  const theirs = { quarantineHealthEvent: '[]', quarantineHealthEventIsCordoned: 'True' };
  return gpuNode({ spec: { unschedulable: true }, annotations: { ...theirs, ...annotations }, ...fields });
}

export function documentOf([seconds, event, outcome = {}]: Line, start = NOW) {
  const stamp = (offset?: number) => (offset === undefined ? null : splitStamp(at(offset + (start - NOW) / 1000)));
  const { status = '', drain = '', remediated, remediatedAt } = outcome;
  const isDrained = ['Succeeded', 'AlreadyDrained'].includes(drain);
  const createdAt = new Date(start + seconds * 1000);
  return {
    ...theirDocument(gpuFault('n1', { generatedTimestamp: at(seconds + (start - NOW) / 1000), ...event })),
    createdAt,
    healtheventstatus: {
      nodequarantined: status,
      quarantinefinishtimestamp: stamp(status && status !== 'UnQuarantined' ? seconds + 0.02 : undefined),
      userpodsevictionstatus: { status: drain },
      drainfinishtimestamp: stamp(outcome.drainedAt ?? (isDrained ? seconds + 0.04 : undefined)),
      faultremediated: remediated === undefined ? null : { value: remediated },
      lastremediationtimestamp: stamp(remediatedAt),
    },
  };
}

/** The period begins at `NOW`, and it is a day later. */
export function compareLines(lines: Line[], world: World = {}) {
  const documents = lines.map((line) => BSON.deserialize(BSON.serialize(documentOf(line))) as TheirEvent);
  const reports = documents.map((one) => [String(one.healthevent?.nodename), readReport(one)] as const);
  const taken = reports.map(([, report]) => report).filter(({ status }) => status);
  const isHeld = /^(Already)?Quarantined/.test(taken.at(-1)?.status ?? '');
  const { nodes = [isHeld ? heldNode() : gpuNode()], ledger } = world;
  const requests = lines.flatMap(([, , { request, remediatedAt = 0 } = {}], index): [string, TheirRequest][] => {
    if (!request) return [];
    const { kind, finishedAt, hasFailed = false } = request;
    const times = { createdAt: time(remediatedAt), finishedAt: finishedAt && time(finishedAt) };
    return [[String(documents[index]!._id), { kind, effect: EFFECTS[kind], hasFailed, ...times }]];
  });
  const sources: Sources = {
    records: {
      isEmpty: async () => lines.length === 0,
      lastTaken: async (since) => taken.findLast((report) => report.at >= since),
      troubledNodes: async (since) => reports.filter(([, report]) => report.at >= since).map(([node]) => node),
      async *reportsOf(names, since) {
        for (const [node, report] of reports) {
          if (names.includes(node) && (report.at >= since || report.status)) yield [node, report];
        }
      },
    },
    cluster: {
      nodes: async () => new Map(nodes.map((node) => [node.metadata.name, node])),
      requests: async () => new Map(requests),
      isTheirBreakerTripped: async () => world.isTripped ?? false,
      forbidden: [],
    },
    optOuts: { changesOf: async () => new Map([['n1', world.optOuts ?? []]]) },
    podsOn: async () => world.pods ?? [],
    controls: async () => ({ pauses: [], silences: world.silences ?? [] }),
    faultyNodes: async () => (ledger ? [ledger.node] : []),
    handedBackAt: async () => new Map([['n1', world.handedBackAt]]),
    ledgerOf: async (node) => ledger ?? emptyLedger(node),
  };
  const config = parseConfig({ dryRun: true, breaker: { enabled: false }, ...world.settings });
  return compare(sources, config, { since: NOW, now: time(86_400), settle: 60_000, limit: 100, ...world.terms });
}

/** Each as `what they do / what we do: causes`, with `!` if it still stands. */
export async function differences(lines: Line[], world?: World) {
  const found = (await compareLines(lines, world)).differences;
  return found.map(
    ({ nvsentinel, lazaret, causes, stands }) =>
      `${nvsentinel} / ${lazaret}: ${causes.join() || '?'}${stands ? '!' : ''}`,
  );
}
