import { isRecordOnly, type HealthEvent } from '../../core/event.js';
import { describeFault } from '../../core/faults/describe.js';
import { suspectSignatures } from '../../core/faults/findings.js';
import { fold } from '../../core/faults/fold.js';
import type { Ledger } from '../../core/ledger.js';
import type { Policy } from '../../core/policy.js';
import { clip, listSome } from '../../core/text.js';
import { retryOnConflict } from './documents.js';
import type { Stored } from './ledgers.js';
import type { Store } from './store.js';
import type { OwedSignal } from './wakes.js';

export interface Folded {
  owed?: OwedSignal;
  /** The ledger, if it has no episode and a new fault that may count. */
  newCase?: Stored;
}

/** How long other replicas leave a signal to the dispatcher that has stored it. */
const OWN_SIGNAL_MS = 3000;

/** Brings a ledger up to date with every acknowledged event. The dispatcher's own fold then changes nothing. */
export async function foldPending(store: Store, node: string, policy: Policy): Promise<void> {
  const events = await store.journal.pendingFor(node);
  if (events.length > 0) await foldEvents(store, node, events, policy);
}

/**
 * For the dispatcher, which marks the events as folded next, and sends the signal itself.
 * `known` spares a read. The write finds out if it is stale.
 */
export function foldArrivals(
  store: Store,
  node: string,
  events: HealthEvent[],
  policy: Policy,
  known?: Promise<Stored>,
): Promise<Folded> {
  return foldEvents(store, node, events, policy, {
    dueInMs: OWN_SIGNAL_MS,
    confirm: !events.every(isRecordOnly),
    known,
  });
}

/** Folds events into their node's ledger, durably, together with the signal that the workflow is owed for them. */
function foldEvents(
  store: Store,
  node: string,
  events: HealthEvent[],
  policy: Policy,
  { dueInMs, confirm, known }: { dueInMs?: number; confirm?: boolean; known?: Promise<Stored> } = {},
): Promise<Folded> {
  return retryOnConflict(async () => {
    const before = (await known?.catch(() => undefined)) ?? (await store.ledgers.read(node));
    known = undefined;
    const folded = fold(before.ledger, events, policy.quarantine.serialEntityTypes);
    const { summary, suspect } = changeIn(before.ledger, folded, policy);
    const isNewCase = suspect && !folded.episode;
    const ledger = suspect ? { ...folded, faulty: true, urgent: folded.urgent || isNewCase } : folded;
    const reason = summary ? { signal: 'healthEvent' as const, summary, dueInMs } : undefined;
    const { wake, ...stored } = await store.ledgers.save(before, ledger, { wake: reason, confirm });
    return { owed: wake && { node, revision: stored.revision, wake }, newCase: isNewCase ? stored : undefined };
  });
}

/** The summary is empty if nothing has changed that a workflow could act on. */
function changeIn(before: Ledger, after: Ledger, policy: Policy): { summary: string; suspect: boolean } {
  const [was, is] = [suspectSignatures(before, policy), suspectSignatures(after, policy)];
  const remaining = new Set([...is.values()].map((fault) => fault.id));
  const reported = [...is].filter(([line]) => !was.has(line)).map(([, { event }]) => `fault: ${describeFault(event)}`);
  const cleared = [...was.values()]
    .filter(({ id }) => !remaining.has(id))
    .map(({ event }) => `clear: ${describeFault(event)}`);
  return { summary: clip(listSome([...reported, ...cleared], 3, '; '), 400), suspect: reported.length > 0 };
}
