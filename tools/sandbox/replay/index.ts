import { sendEvents } from '../../../client/send.js';
import type { Config } from '../../../config/schema.js';
import { temporalClient, temporalTarget } from '../../../config/temporal.js';
import type { Ledger } from '../../../core/ledger.js';
import { isAttempt } from '../../../core/repair/request.js';
import { viewOf, type NodeView } from '../../../core/view.js';
import type { Kube } from '../../../platform/kube/api.js';
import { Store } from '../../../platform/store/store.js';
import { eventFor, type Trace, type TraceEntry } from '../../simulator/trace.js';
import { risingStamp } from '../cluster/index.js';
import { CordonClock, type Spread } from './cordon-clock.js';
import { findLeftovers, type Leftover } from './leftovers.js';
import { play } from './player.js';
import { addTraceNodes, requireSandbox } from './stage.js';

export interface ReplayOptions {
  /** Days of the trace per second. */
  speed: number;
  /** Nodes that never fail. A trace does not name them, but the limits count them. */
  spares: number;
  onSent: (entry: TraceEntry) => void;
}

export interface Report {
  faults: number;
  nodes: number;
  episodes: number;
  cordons: number;
  repairs: number;
  timeToCordonMs?: Spread;
  breakerTripped: boolean;
  seconds: number;
  leftOver: Leftover[];
}

const SEND_PATIENCE_MS = 10_000;

/** Plays a trace through the `serve` of a sandbox. */
export async function replay(trace: Trace, config: Config, kube: Kube, options: ReplayOptions): Promise<Report> {
  await requireSandbox(kube);
  await addTraceNodes(kube, trace.nodes, options.spares);
  const store = await Store.open(config.mongodb);
  const temporal = temporalClient(temporalTarget(config));
  const clock = new CordonClock(kube);

  const url = `http://${config.listen.http.host}:${config.listen.http.port}`;
  const ledgerOf = async (node: string): Promise<Ledger> => (await store.ledgers.read(node)).ledger;
  const look = async (node: string): Promise<NodeView> => viewOf(await ledgerOf(node), Date.now());
  async function send(entry: TraceEntry): Promise<void> {
    if (entry.starts) clock.sendingFault(entry.node);
    await sendEvents(url, [eventFor(entry, risingStamp())], { retryFor: SEND_PATIENCE_MS });
    options.onSent(entry);
  }

  try {
    await clock.ready;
    const before = await Promise.all(trace.nodes.map(ledgerOf));
    const startedAt = Date.now();
    await play(trace.entries, { speed: options.speed, send, look });
    const leftOver = await findLeftovers(trace.nodes, { kube, temporal, look });
    const after = await Promise.all(trace.nodes.map(ledgerOf));
    return {
      faults: trace.faults,
      nodes: trace.nodes.length,
      episodes: episodesIn(after) - episodesIn(before),
      cordons: clock.count,
      repairs: after.flatMap(({ orders }) => orders).filter((order) => isAttempt(order) && order.createdAt >= startedAt)
        .length,
      timeToCordonMs: clock.spread(),
      breakerTripped: (await store.fleet.breaker()).state?.trip !== undefined,
      seconds: Math.round((Date.now() - startedAt) / 1000),
      leftOver,
    };
  } finally {
    clock.stop();
    await Promise.allSettled([store.close(), temporal.connection.close()]);
  }
}

function episodesIn(ledgers: Ledger[]): number {
  return ledgers.reduce((sum, { episode, lastEpisode }) => sum + ((episode ?? lastEpisode)?.number ?? 0), 0);
}
