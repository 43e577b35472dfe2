/** How long planned work takes, as far as the config tells. */
import { longestDrain } from '../drain/terms.js';
import type { Node } from '../kubernetes.js';
import type { Policy } from '../policy.js';
import { askedLadder } from '../repair/ladder.js';
import { closedUntil } from '../windows.js';

const MINUTE = 60_000;
const WEEK = 7 * 24 * 60 * MINUTE;
/** For the permit, the cordon and a worker that is slow to notice. */
const SLACK_MS = 5 * MINUTE;
const WINDOW_STEP_MS = 5 * MINUTE;

/** What has to be left for a node whose pods go at once: their notice, and the action's timeout. */
export function leastTimeFor(action: string, policy: Policy, node: Node | undefined): number {
  const [rung] = askedLadder(action, policy, node);
  return (policy.drain.notice?.period ?? 0) + (rung?.action.timeout ?? 0);
}

/** With pods that take all the time that their policies allow. */
function mostTimeFor(action: string, policy: Policy, node: Node | undefined): number {
  return leastTimeFor(action, policy, node) + longestDrain(policy.drain) + SLACK_MS;
}

/** The last start that leaves a node all its time, and lies as long before its maintenance window closes. */
export function lastSafeStart(deadline: number, action: string, policy: Policy, node: Node | undefined): number {
  const isOpen = (time: number): boolean =>
    closedUntil(policy.maintenanceWindows, node?.metadata.labels, time) === undefined;
  const latest = deadline - mostTimeFor(action, policy, node);
  const needed = (policy.drain.notice?.period ?? 0) + SLACK_MS;
  for (let start = latest; start > latest - WEEK; start -= WINDOW_STEP_MS) {
    if (isOpen(start) && isOpen(start + needed)) return start;
  }
  return latest;
}
