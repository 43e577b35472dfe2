import { isRecordOnly, type HealthEvent } from '../core/event.js';
import { describeFault } from '../core/faults/describe.js';
import { suspectLines } from '../core/faults/findings.js';
import { fold } from '../core/faults/fold.js';
import type { Ledger } from '../core/ledger.js';
import type { Policy } from '../core/policy.js';
import { clip, listSome } from '../core/text.js';
import { retryOnConflict } from './documents.js';
import type { Store } from './store.js';
import type { OwedSignal } from './wakes.js';

const HEAD_START_MS = 3000;

/** Brings a ledger up to date with every acknowledged event. The dispatcher's own fold then changes nothing. */
export async function foldPending(store: Store, node: string, policy: Policy): Promise<void> {
  const events = await store.journal.pendingFor(node);
  if (events.length > 0) await foldEvents(store, node, events, policy);
}

/** Folds events into their node's ledger, durably, together with the signal that the workflow is owed for them. */
export function foldEvents(
  store: Store,
  node: string,
  events: HealthEvent[],
  policy: Policy,
  onOwed?: (owed: OwedSignal) => void,
): Promise<void> {
  return retryOnConflict(async () => {
    const before = await store.ledgers.read(node);
    const folded = fold(before.ledger, events, policy.quarantine.serialEntityTypes);
    const { summary, suspect } = newsIn(before.ledger, folded, policy);
    const ledger = suspect ? { ...folded, faulty: true, urgent: folded.urgent || !folded.episode } : folded;
    const headStartMs = onOwed ? HEAD_START_MS : 0;
    const wake = summary ? { signal: 'healthEvent' as const, summary, headStartMs } : undefined;
    // The dispatcher marks the events as folded next, so it has to know that their effect is on disk.
    const confirm = onOwed !== undefined && !events.every(isRecordOnly);
    const saved = await store.ledgers.save(before, ledger, { wake, confirm });
    if (saved.wake) onOwed?.({ node, revision: saved.revision, wake: saved.wake });
  });
}

/** The summary is empty if nothing has changed that a workflow could act on. */
function newsIn(before: Ledger, after: Ledger, policy: Policy): { summary: string; suspect: boolean } {
  const [was, is] = [suspectLines(before, policy), suspectLines(after, policy)];
  const remaining = new Set([...is.values()].map((fault) => fault.id));
  const reported = [...is].filter(([line]) => !was.has(line)).map(([, { event }]) => `fault: ${describeFault(event)}`);
  const cleared = [...was.values()]
    .filter(({ id }) => !remaining.has(id))
    .map(({ event }) => `clear: ${describeFault(event)}`);
  return { summary: clip(listSome([...reported, ...cleared], 3, '; '), 400), suspect: reported.length > 0 };
}
