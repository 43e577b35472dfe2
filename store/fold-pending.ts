import { describeFault } from '../core/faults/describe.js';
import { suspectLines } from '../core/faults/findings.js';
import { fold } from '../core/faults/fold.js';
import type { Ledger } from '../core/ledger.js';
import type { Policy } from '../core/policy.js';
import { clip, listSome } from '../core/text.js';
import { retryOnConflict } from './documents.js';
import type { Store } from './store.js';
import type { OwedSignal } from './wakes.js';

/** One node's share of a turn, so that a noisy node cannot keep the others waiting. */
const EVENTS_PER_TURN = 1000;
const HEAD_START_MS = 3000;

/** Folds a turn of a node's pending events into its ledger. Returns whether more may be waiting. */
export async function foldPending(
  store: Store,
  node: string,
  policy: Policy,
  onOwed?: (owed: OwedSignal) => void,
): Promise<boolean> {
  const entries = await retryOnConflict(async () => {
    const [pending, before] = await Promise.all([
      store.journal.pendingFor(node, EVENTS_PER_TURN),
      store.ledgers.read(node),
    ]);
    if (pending.length === 0) return pending;
    const folded = fold(
      before.ledger,
      pending.map((entry) => entry.event),
      policy.quarantine.serialEntityTypes,
    );
    const { summary, suspect } = newsIn(before.ledger, folded, policy);
    const ledger = suspect ? { ...folded, faulty: true, urgent: folded.urgent || !folded.episode } : folded;
    const headStartMs = onOwed ? HEAD_START_MS : 0;
    const wake = summary ? { signal: 'healthEvent' as const, summary, headStartMs } : undefined;
    const saved = await store.ledgers.save(before, ledger, { wake });
    if (saved.wake) onOwed?.({ node, revision: saved.revision, wake: saved.wake });
    return pending;
  });
  if (entries.length > 0) await store.journal.markFolded(entries);
  return entries.length === EVENTS_PER_TURN;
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
