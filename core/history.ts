import { describeFault } from './faults/describe.js';
import type { Ledger } from './ledger.js';
import type { Order } from './repair/order.js';
import { waitText, type Outcome, type Phase } from './status.js';
import { listSome } from './text.js';
import { shownStatus } from './view.js';

export interface HistoryEntry {
  /** '' for what concerns the whole fleet. */
  node: string;
  at: number;
  kind: 'fault' | 'clear' | 'phase' | 'order' | 'outcome' | 'operator' | 'breaker';
  text: string;
  episode?: number;
  phase?: Phase;
  outcome?: Outcome;
  by?: string;
}

type Change = Omit<HistoryEntry, 'node' | 'at' | 'episode'>;

/** What a change of a ledger means to a reader. */
export function changesBetween(before: Ledger, after: Ledger, now: number): HistoryEntry[] {
  const episode = (after.episode ?? before.episode)?.number;
  const changes = [...faultChanges(before, after), ...orderChanges(before, after), ...phaseChanges(before, after, now)];
  return changes.map((change) => ({ node: after.node, at: now, episode, ...change }));
}

function faultChanges(before: Ledger, after: Ledger): Change[] {
  const onlyIn = (kind: 'fault' | 'clear', here: Ledger, there: Ledger): Change[] => {
    const known = new Set(there.faults.map((fault) => fault.id));
    const texts = here.faults.filter((fault) => !known.has(fault.id)).map((fault) => describeFault(fault.event));
    return texts.length > 0 ? [{ kind, text: listSome(texts, 5, '; ') }] : [];
  };
  return [...onlyIn('clear', before, after), ...onlyIn('fault', after, before)];
}

function orderChanges(before: Ledger, after: Ledger): Change[] {
  return after.orders.flatMap((order): Change[] => {
    const earlier = before.orders.find(({ number }) => number === order.number);
    const news = describeOrder(order);
    return order.state === 'intended' || (earlier && describeOrder(earlier) === news)
      ? []
      : [{ kind: 'order', text: news }];
  });
}

function describeOrder({ action, name, state, why }: Order): string {
  return `${action} ${name} ${state === 'running' ? 'requested' : state}${why ? `: ${why}` : ''}`;
}

function phaseChanges(before: Ledger, after: Ledger, now: number): Change[] {
  if (before.episode && !after.episode && after.lastEpisode) {
    return [{ kind: 'outcome', outcome: after.lastEpisode.outcome, text: after.lastEpisode.outcome }];
  }
  const was = before.status && shownStatus(before, now);
  const status = after.status && shownStatus(after, now);
  if (!status) return [];
  // While a node waits for a limit or a person, the reason is the news.
  const newReason = ['held', 'needs-attention'].includes(status.phase) && status.waitingFor !== was?.waitingFor;
  if (status.phase === was?.phase && !newReason) return [];
  return [{ kind: 'phase', phase: status.phase, text: `${status.phase}: waiting for ${waitText(status)}` }];
}
