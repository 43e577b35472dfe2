/** Which maintenances a cloud's notices call for, and which have lost theirs. */
import type { Node } from '../kubernetes.js';
import { isManaged } from '../managed.js';
import type { Policy } from '../policy.js';
import { selects } from '../selector.js';
import { digest } from '../text.js';
import type { CloudNotice } from './cloud-notices.js';
import { isOver, type Maintenance, type MaintenanceTerms } from './maintenance.js';

export const NOTICE_READER = 'lazaret';

/** A maintenance that has ended is kept for as long as its notice stands, or that would be answered again. */
const KEEP_EVERY_MS = 3_600_000;

export type NoticeOrder =
  | { kind: 'start'; terms: MaintenanceTerms }
  | { kind: 'withdraw'; name: string }
  | { kind: 'amend'; name: string; change: Pick<Maintenance, 'deadline' | 'keptAt'> };

/** `known` are the maintenances that were started for notices on a Node of this name. */
export function ordersForNotices(
  node: Node | undefined,
  notices: CloudNotice[],
  known: Maintenance[],
  policy: Policy,
  now: number,
): NoticeOrder[] {
  const heeded = notices.flatMap((notice) => {
    const rule = policy.cloudNotices.find(
      ({ cloud, selector }) => cloud === notice.cloud && selects(selector, node?.metadata.labels),
    );
    return node && rule ? [{ ...notice, action: rule.action, key: keyOf(node, notice) }] : [];
  });
  const kept = known.flatMap((maintenance): NoticeOrder[] => {
    const { name, notice, deadline, endedAt, keptAt = endedAt } = maintenance;
    const standing = heeded.find(
      ({ key, cloud, hasBegun }) => key === notice?.key || (hasBegun && cloud === notice?.cloud),
    );
    if (!standing) return isOver(maintenance) ? [] : [{ kind: 'withdraw', name }];
    if (keptAt !== undefined)
      return now - keptAt < KEEP_EVERY_MS ? [] : [{ kind: 'amend', name, change: { keptAt: now } }];
    const isBroughtForward = standing.at === undefined && !standing.hasBegun && (deadline ?? 0) > now;
    return isBroughtForward ? [{ kind: 'amend', name, change: { deadline: undefined } }] : [];
  });
  const started = heeded.flatMap(({ cloud, key, text, at, action, hasBegun }): NoticeOrder[] => {
    const earlier = known.filter(({ notice }) => notice?.key === key);
    // After its time, a label that is left over must not reboot a machine that the cloud has dealt with.
    const isLate = hasBegun || (at ?? Infinity) <= now;
    if (!node || isLate || !isManaged(node, policy) || !earlier.every(wasWithdrawn)) return [];
    const name = `${cloud}-${node.metadata.name.slice(0, 40)}-${digest(`${key} ${earlier.length}`, 8)}`;
    const terms = { name, action, reason: `a notice from ${cloud}: ${text}`, maxParallel: 1, maxFailures: 0 };
    return [{ kind: 'start', terms: { ...terms, deadline: at, notice: { cloud, key } } }];
  });
  return [...kept, ...started];
}

function keyOf({ metadata }: Node, { cloud, id }: CloudNotice): string {
  return `${metadata.uid} ${cloud} ${id}`;
}

/** What a person has cancelled stays so. */
function wasWithdrawn({ state, order }: Maintenance): boolean {
  return state === 'cancelled' && order?.by === NOTICE_READER;
}
