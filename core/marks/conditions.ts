import { actionAskedBy, isOwnAgent, type HealthEvent } from '../event.js';
import { isOwnCondition } from '../faults/own-faults.js';
import { conditionOf, type Condition, type Node } from '../kubernetes.js';
import type { Fault } from '../ledger.js';
import { isLabelKey } from '../selector.js';
import { timeText } from '../status.js';
import { clip, printable } from '../text.js';

const MAX_CONDITIONS = 64;
const MAX_MESSAGE = 1024;
const KUBELET_CONDITIONS = ['Ready', 'MemoryPressure', 'DiskPressure', 'PIDPressure', 'NetworkUnavailable'];

/** The conditions to write so that the Node shows one for each check with a fatal fault. Others' are left alone. */
export function conditionChanges(node: Node, faults: Fault[], watched: string[], now: number): Condition[] {
  const events = faults.flatMap((fault) => (isReported(fault) && fault.event.isFatal ? fault.event : []));
  const ours = (node.status?.conditions ?? []).filter(isOwnCondition).map((condition) => condition.type);
  const free = (type: string): boolean =>
    isLabelKey(type) && !conditionOf(node, type) && ![...KUBELET_CONDITIONS, ...watched].includes(type);
  const added = [...new Set(events.map((event) => event.checkName))].filter(free).sort();

  return [...ours, ...added.slice(0, Math.max(0, MAX_CONDITIONS - ours.length))].flatMap((type) => {
    const entries = events.filter((event) => event.checkName === type).map(conditionEntry);
    const wanted =
      entries.length > 0
        ? { type, status: 'True', reason: `${type}IsNotHealthy`, message: clip(entries.join(''), MAX_MESSAGE) }
        : { type, status: 'False', reason: `${type}IsHealthy`, message: 'No Health Failures' };
    const current = conditionOf(node, type);
    if (current?.status === wanted.status && current.message === wanted.message) return [];
    return [
      { ...wanted, lastTransitionTime: current?.status === wanted.status ? current.lastTransitionTime : timeText(now) },
    ];
  });
}

/** Whether a monitor sent it, and not Lazaret itself. */
export function isReported({ event }: Fault): boolean {
  return !isOwnAgent(event.agent);
}

/** In NVSentinel's layout, which its users' alerts parse. */
export function conditionEntry(event: HealthEvent): string {
  const parts = [
    ...event.errorCode.map((code) => `ErrorCode:${code}`),
    ...event.entitiesImpacted.map(({ entityType, entityValue }) => `${entityType}:${entityValue}`),
    clip(event.message.replaceAll(';', ','), 512),
    `Recommended Action=${actionAskedBy(event)};`,
  ];
  return clip(printable(parts.filter(Boolean).join(' ')), MAX_MESSAGE);
}
