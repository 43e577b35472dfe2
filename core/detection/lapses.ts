/** What Lazaret makes of an agent that it no longer hears. */
import { timeText } from '../duration.js';
import { healthEvent, type HealthEvent } from '../event.js';
import { conditionOf, isReady, type Node } from '../kubernetes.js';
import { selects } from '../selector.js';
import { stampAt } from '../stamp.js';
import { askingFor } from './code.js';
import { NODE_AGENT } from './settings.js';

export interface HeartbeatSettings {
  timeout: number;
  selector?: string;
  isFatal: boolean;
  recommendedAction: string;
}

/** A silence of an agent that has been reported. */
export interface Lapse {
  reportedAt: number;
  /** The last heartbeat before it, or 0. */
  lastHeardAt: number;
  /** The ladder, if it is fatal. */
  action?: string;
}

export interface AgentRecord {
  heardAt?: number;
  lapse?: Lapse;
}

/** Since when, without a break, this worker has looked at the heartbeats, and some agent's have been arriving. */
export interface Listening {
  watchedSince: number;
  hearingSince: number;
}

/** With no selector to say otherwise, an agent that is gone for this long was removed on purpose. */
const FORGOTTEN_AFTER_MS = 24 * 3_600_000;

/** The lapse that should stand for the node now. `forget` means that the node needs no record. */
export function lapseOf(
  node: Node,
  { heardAt = 0, lapse: reported }: AgentRecord,
  { timeout, selector, isFatal, recommendedAction }: HeartbeatSettings,
  { watchedSince, hearingSince }: Listening,
  now: number,
): Lapse | undefined | 'forget' {
  const createdAt = Date.parse(node.metadata.creationTimestamp);
  const standing = reported?.lastHeardAt === heardAt && reported.reportedAt >= createdAt ? reported : undefined;
  const isExpected =
    selector === undefined
      ? now - heardAt < timeout + FORGOTTEN_AFTER_MS || standing?.action !== undefined
      : selects(selector, node.metadata.labels);
  if (!isExpected) return now - heardAt < timeout ? undefined : 'forget';
  // It is never reported again: that would count as proof that a repair has failed, and silence proves nothing.
  if (!isReady(node) || standing?.action) return standing;

  const readyAt = Date.parse(conditionOf(node, 'Ready')?.lastTransitionTime ?? '') || createdAt;
  const since = Math.max(heardAt, readyAt, watchedSince);
  // If no agent gets through, the fault is Lazaret's or the network's.
  if (isFatal && now - Math.max(since, hearingSince) >= timeout) {
    return { reportedAt: now, lastHeardAt: heardAt, action: recommendedAction };
  }
  return standing ?? (now - since >= timeout ? { reportedAt: now, lastHeardAt: heardAt } : undefined);
}

/** The same lapse always gives the same event, so any worker may send it, and again. */
export function lapseEvent(nodeName: string, { reportedAt, lastHeardAt, action }: Lapse): HealthEvent {
  return healthEvent({
    ...about(nodeName, reportedAt),
    ...askingFor(action ?? 'NONE'),
    isFatal: action !== undefined,
    message: `the node is Ready, but its agent has ${lastHeardAt ? `not been heard since ${timeText(lastHeardAt)}` : 'never been heard'}`,
  });
}

export function endOfLapse(nodeName: string, { reportedAt }: Lapse, now: number): HealthEvent {
  const message = 'the agent is heard again, or no longer expected';
  return healthEvent({ ...about(nodeName, Math.max(now, reportedAt + 1)), isHealthy: true, message });
}

function about(nodeName: string, at: number): Parameters<typeof healthEvent>[0] {
  return { nodeName, agent: NODE_AGENT, checkName: 'AgentSilent', generatedTimestamp: stampAt(at) };
}
