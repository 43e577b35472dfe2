/** A drain holds a lease while its calls may still land, and no release overtakes them. */
import { withEpisode, type Ledger } from '../ledger.js';
import { LEASE_MS } from '../repair/intent.js';

export interface DrainLease {
  until: number;
  /** That of an earlier pass, whose calls may have got no answer. */
  earlier?: number;
}

/** It ends later than any before it, which also tells whose it is. */
export function nextLease({ episode }: Ledger, now: number): DrainLease {
  const earlier = episode?.drainLeaseUntil;
  return { until: Math.max(now + LEASE_MS, (earlier ?? 0) + 1), earlier };
}

/** For a pass whose calls have all been answered. */
export function withoutLease(ledger: Ledger, { until, earlier }: DrainLease): Ledger {
  return ledger.episode?.drainLeaseUntil === until ? withEpisode(ledger, { drainLeaseUntil: earlier }) : ledger;
}
