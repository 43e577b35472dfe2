import { timeText } from '../duration.js';
import { actionAskedBy, isOwnAgent, type HealthEvent } from '../event.js';
import { conditionOf, type Condition, type Node } from '../kubernetes.js';
import type { Fault, Ledger } from '../ledger.js';
import { isLabelKey } from '../selector.js';
import { clip, printable } from '../text.js';
import { claimedTypes, looksOwn } from './own-conditions.js';

const MAX_CONDITIONS = 64;
const MAX_MESSAGE = 1024;
const KUBELET_CONDITIONS = ['Ready', 'MemoryPressure', 'DiskPressure', 'PIDPressure', 'NetworkUnavailable'];

/** Records as ours a condition for each check with a fatal fault, where nobody else has one. */
export function claimConditions(ledger: Ledger, node: Node, watched: string[]): Ledger {
  const claimed = claimedTypes(ledger, node);
  const isAbsent = (type: string): boolean => !conditionOf(node, type);
  const present = (node.status?.conditions ?? []).filter(looksOwn).map(({ type }) => type);
  const free = (type: string): boolean =>
    isLabelKey(type) && isAbsent(type) && ![...KUBELET_CONDITIONS, ...watched].includes(type);
  const wanted = fatalEvents(ledger).map(({ checkName }) => checkName);
  const byNeed = new Set([
    ...claimed.filter((type) => present.includes(type)),
    ...wanted.filter(free).sort(),
    // Another replica's write of these may still be on its way.
    ...claimed.filter(free),
  ]);
  const types = [...byNeed].slice(0, MAX_CONDITIONS).sort();
  if (types.length === 0 && ledger.ownConditions?.types.length === 0) return ledger;
  return { ...ledger, ownConditions: { machineUid: node.metadata.uid, types } };
}

/** What to write so that the conditions that the ledger has claimed show its faults. */
export function conditionChanges(ledger: Ledger, node: Node, now: number): Condition[] {
  const events = fatalEvents(ledger);
  return claimedTypes(ledger, node).flatMap((type) => {
    const current = conditionOf(node, type);
    const entries = events.filter((event) => event.checkName === type).map(conditionEntry);
    if (current ? !looksOwn(current) : entries.length === 0) return [];
    const wanted =
      entries.length > 0
        ? { type, status: 'True', reason: `${type}IsNotHealthy`, message: clip(entries.join(''), MAX_MESSAGE) }
        : { type, status: 'False', reason: `${type}IsHealthy`, message: 'No Health Failures' };
    if (current?.status === wanted.status && current.message === wanted.message) return [];
    return [
      { ...wanted, lastTransitionTime: current?.status === wanted.status ? current.lastTransitionTime : timeText(now) },
    ];
  });
}

/** Whether a repeat has brought new words for a fault that the Node may quote, in a condition or with our marks. */
export function isReworded(before: Ledger, after: Ledger): boolean {
  if (before.faults === after.faults) return false;
  const earlier = new Map(before.faults.map(({ id, event }) => [id, event]));
  return after.faults.some(({ id, event }) => {
    const was = earlier.get(id);
    const isQuoted = event.isFatal || after.episode !== undefined;
    return was && isQuoted && (was.message !== event.message || actionAskedBy(was) !== actionAskedBy(event));
  });
}

function fatalEvents({ faults }: Ledger): HealthEvent[] {
  return faults.flatMap((fault) => (isReported(fault) && fault.event.isFatal ? fault.event : []));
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
