/** `lazaret compare`: reads both systems' records, and replays each troubled node that NVSentinel is in charge of. */
import type { Config } from '../../config/schema.js';
import type { Node } from '../../core/kubernetes.js';
import { isHeldByNvsentinel } from '../../core/marks/nvsentinel.js';
import { isInPool } from '../../core/marks/pool.js';
import { isMarked } from '../../core/marks/record.js';
import { selects } from '../../core/selector.js';
import type { Cause } from './causes.js';
import type { Difference, Setting } from './difference.js';
import { FleetReplay } from './fleet-replay.js';
import type { Report } from './report.js';
import type { Sources } from './sources.js';
import { Tally } from './tally.js';

export interface Terms {
  since: number;
  now: number;
  /** How long NVSentinel gets to decide on an event. */
  settle: number;
  /** How many differences to list. */
  limit: number;
}

export interface Comparison {
  since: number;
  until: number;
  /** The nodes that had a fault or were quarantined, and their events. */
  nodes: number;
  events: number;
  total: number;
  unexplained: number;
  causes: Partial<Record<Cause, number>>;
  differences: Difference[];
  /** Counts of nodes for `enforced`, and else of events. */
  notJudged: { inFlight: number; goneNode: number; expiredBeginning: number; enforced: number };
  isStoreEmpty: boolean;
  /** The kinds that could not be listed. */
  forbidden: string[];
}

/** Their MongoDB sorts this many nodes' events at once. */
const NODES_PER_QUERY = 100;

export async function compare(sources: Sources, config: Config, terms: Terms): Promise<Comparison> {
  const { records, cluster } = sources;
  const [lastTaken, controls, isTripped] = await Promise.all([
    records.lastTaken(terms.since),
    sources.controls(),
    cluster.isTheirBreakerTripped(),
  ]);
  const faulty = new Set(await sources.faultyNodes());
  const names = new Set([...(await records.troubledNodes(terms.since)), ...faulty]);
  // The Nodes are read before the events, so that an event which has changed one is never missed.
  const fleet = await cluster.nodes((node) => names.has(node.metadata.name) || isHeldByNvsentinel(node));
  for (const [name, node] of fleet) if (isHeldByNvsentinel(node)) names.add(name);
  const judged = [...names].filter((name) => isTheirs(fleet.get(name), config)).sort();
  const setting: Setting = {
    policy: config,
    controls,
    since: terms.since,
    now: terms.now,
    until: Math.max(terms.since - 1, decidedUntil(lastTaken, isTripped, terms)),
    settledAt: terms.now - terms.settle,
    haltedAfter: isTripped ? (lastTaken?.at ?? 0) : undefined,
    requests: await cluster.requests(config),
  };

  const run = new FleetReplay(sources, config, setting, fleet, faulty, new Tally(terms.limit));
  for (let from = 0; from < judged.length; from += NODES_PER_QUERY) {
    await run.judge(judged.slice(from, from + NODES_PER_QUERY));
  }
  const { total, unexplained, causes } = run.finish();
  return {
    ...{ since: setting.since, until: setting.until, nodes: run.nodes, events: run.events, total, unexplained, causes },
    differences: run.tally.list(),
    notJudged: { ...run.unjudged, enforced: names.size - judged.length },
    isStoreEmpty: await records.isEmpty(terms.since),
    forbidden: cluster.forbidden,
  };
}

/** Whether Lazaret only looks on. Of a Node that has gone, only a status that Lazaret cannot have written tells. */
function isTheirs(node: Node | undefined, { dryRun, enforceSelector, nvsentinel }: Config): boolean {
  if (!node) return dryRun || !nvsentinel.store?.writeStatus;
  return !isMarked(node) && !isInPool(node) && (dryRun || !selects(enforceSelector, node.metadata.labels));
}

/** An event with no status may be one that they have passed over, or one that they have yet to reach. */
function decidedUntil(lastTaken: Report | undefined, isTripped: boolean, { now, settle }: Terms): number {
  const { at = 0, quarantinedAt = at } = lastTaken ?? {};
  const isBehind = !isTripped && quarantinedAt > now - settle;
  return isBehind ? at : Math.max(at, now - settle);
}
