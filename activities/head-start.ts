import { once } from 'node:events';
import type { IncomingEvent } from '../core/event.js';
import type { Ledger } from '../core/ledger.js';
import { isMarked } from '../core/marks/record.js';
import { horizon } from '../core/observe.js';
import { stampAt } from '../core/stamp.js';
import { readNodeSnapshot, type NodeSnapshot } from '../platform/snapshot.js';
import type { Stored } from '../platform/store/ledgers.js';
import type { Context, NodeContext, StoredSnapshot } from './context.js';
import { decide } from './decide.js';

/** Faults that follow each other this closely are a burst, whose requests for permits had better share an update. */
const LONE_FAULT_GAP_MS = 100;
/** A workflow that comes later than this reads for itself. */
const LIFETIME_MS = 500;

interface Attempt {
  ctx: NodeContext;
  ledger?: Promise<Stored>;
  nodeSnapshot: Promise<NodeSnapshot>;
  decided?: Promise<unknown>;
}

/**
 * Starting a workflow and asking the breaker are two trips through Temporal. For a lone fault they run side by side:
 * this makes the first decision early. The workflow needs none of it, does all the marking, and meets any failure again.
 */
export class HeadStart {
  private lastFaultAt = 0;
  private latest?: Attempt;

  constructor(private readonly context: Context) {}

  /** Reads the ledger and the Node while the events are being stored. */
  lookAhead(events: IncomingEvent[]): void {
    const name = events.find(({ isFatal, isHealthy }) => isFatal && !isHealthy)?.nodeName;
    const node = name && this.context.nodes.objects.get(name);
    if (!node || isMarked(node)) return;
    const alone = Date.now() - this.lastFaultAt > LONE_FAULT_GAP_MS;
    this.lastFaultAt = Date.now();
    if (!alone) return;
    const ctx: NodeContext = { ...this.context, node: name, signal: AbortSignal.timeout(LIFETIME_MS) };
    const [ledger, nodeSnapshot] = [ctx.store.ledgers.read(name), readNodeSnapshot(ctx)];
    void Promise.allSettled([ledger, nodeSnapshot]);
    this.latest = { ctx, ledger, nodeSnapshot };
  }

  /** Only the first fold gets it, since that fold makes it stale. */
  ledgerOf(node: string): Promise<Stored> | undefined {
    const attempt = this.attemptFor(node);
    const ledger = attempt?.ledger;
    if (attempt) attempt.ledger = undefined;
    return ledger;
  }

  /** Opens the episode and asks for its permit, now that the fault is in the ledger. */
  begin(stored: Stored): void {
    const attempt = this.attemptFor(stored.ledger.node);
    if (!attempt || attempt.decided) return;
    const { ctx, nodeSnapshot } = attempt;
    const decided = nodeSnapshot.then(async (found) => {
      if (!isAsNewAs(found, stored.ledger)) return;
      ctx.handedOver = { ...found, stored, urgentNodes: 0 };
      await decide(ctx);
    });
    attempt.decided = Promise.race([decided, once(ctx.signal, 'abort')]).catch(() => undefined);
  }

  /** The snapshot, if it calls for marks. */
  async take(node: string): Promise<StoredSnapshot | undefined> {
    const attempt = this.attemptFor(node);
    if (!attempt) return undefined;
    this.latest = undefined;
    await attempt.decided;
    return attempt.ctx.handedOver;
  }

  private attemptFor(node: string): Attempt | undefined {
    return this.latest?.ctx.node === node && !this.latest.ctx.signal.aborted ? this.latest : undefined;
  }
}

/** Elsewhere the Node is read after the ledger. One that is older could pass a successor's faults off as its own. */
function isAsNewAs({ node, now }: NodeSnapshot, ledger: Ledger): boolean {
  if (!node || (ledger.machine && ledger.machine.uid !== node.metadata.uid)) return false;
  return horizon(ledger, now) <= stampAt(now + 1);
}
