import { LRUCache } from 'lru-cache';
import type { Phase } from '../core/phases.js';
import { isStuck } from '../core/status.js';
import { compareText } from '../core/text.js';
import { shownStatus } from '../core/view.js';
import { openNodes } from '../platform/store/open-nodes.js';
import type { Store } from '../platform/store/store.js';

export interface Glance {
  node: string;
  phase: Phase;
  since: string;
  stuck: boolean;
}

/** One reading serves all callers for so many times as long as it took. A quiet fleet's is thus always new. */
const REST_FACTOR = 10;
const LONGEST_REST_MS = 5000;

const glances = new LRUCache<Store, Glance[]>({
  max: 4,
  ttl: LONGEST_REST_MS,
  async fetchMethod(store, _earlier, { options }) {
    const startedAt = Date.now();
    const open = await glanceAt(store);
    options.ttl = Math.max(1, Math.min(REST_FACTOR * (Date.now() - startedAt), LONGEST_REST_MS));
    return open;
  },
});

/** Every open node, from a reading that callers share. */
export function recentGlances(store: Store): Promise<Glance[]> {
  return glances.forceFetch(store);
}

/** Those that need a person come first, then those that have waited longest. */
async function glanceAt({ ledgers }: Store): Promise<Glance[]> {
  const now = Date.now();
  const open = (await openNodes(ledgers)).flatMap((ledger): Glance[] => {
    const status = shownStatus(ledger, now);
    if (!status) return [];
    const since = new Date(status.since).toISOString();
    return [{ node: ledger.node, phase: status.phase, since, stuck: isStuck(status, ledger.problem, now) }];
  });
  return open.sort((a, b) => Number(b.stuck) - Number(a.stuck) || compareText(a.since + a.node, b.since + b.node));
}
