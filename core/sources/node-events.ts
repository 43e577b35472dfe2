/** Kubernetes Events about Nodes as health events. */
import { healthEvent, type HealthEvent } from '../event.js';
import type { KubeObject } from '../kubernetes.js';
import { stampAt } from '../stamp.js';
import { clip } from '../text.js';
import { CLEARED_BY } from './endings.js';
import { fieldsFor, type Severity } from './severity.js';

/** Where Kubernetes' recorders put the Events of objects with no namespace. Tenants can write Events in their own. */
export const NODE_EVENTS_NAMESPACE = 'default';

const AGENT = 'kubernetes-events';
const MAX_MESSAGE = 1024;

export interface NodeEventRule extends Severity {
  reason: string;
  /** An Event with this reason says that the fault is over. */
  healthyReason?: string;
}

/** An Event as core/v1 shows it, whichever of the two APIs it was written through. */
export interface NodeEvent extends KubeObject {
  involvedObject: { name?: string; uid?: string };
  reason?: string;
  message?: string;
  source?: { component?: string };
  reportingComponent?: string;
  count?: number;
  firstTimestamp?: string | null;
  lastTimestamp?: string | null;
  eventTime?: string | null;
  series?: { count?: number; lastObservedTime?: string | null };
}

/** The kubelet and node-problem-detector give the Node's name as its UID. Their Events are told apart by their time. */
export function isAbout({ involvedObject: { name, uid } }: NodeEvent, { metadata }: KubeObject): boolean {
  return name === metadata.name && (!uid || uid === name || uid === metadata.uid);
}

/** The same Event gives the same events, so that a restart or a second replica adds nothing. */
export function eventsForNodeEvent(source: NodeEvent, rules: NodeEventRule[]): HealthEvent[] {
  const { metadata, reason, series } = source;
  const reporter = source.reportingComponent || source.source?.component || '';
  // Ours tell of faults and repairs, and would feed on themselves.
  if (!reason || reporter === 'lazaret') return [];
  const happenedAt = series?.lastObservedTime ?? source.lastTimestamp ?? source.eventTime ?? source.firstTimestamp;
  const eventOf = (rule: NodeEventRule, fields: Partial<HealthEvent>): HealthEvent =>
    healthEvent({
      nodeName: source.involvedObject.name ?? '',
      agent: AGENT,
      checkName: rule.reason,
      message: clip(source.message ?? '', MAX_MESSAGE),
      metadata: {
        event: `${metadata.namespace}/${metadata.name}`,
        reporter: clip(reporter, MAX_MESSAGE),
        count: String(series?.count ?? source.count ?? 1),
        [CLEARED_BY]: 'repair',
      },
      generatedTimestamp: stampAt(Math.max(0, Date.parse(happenedAt ?? metadata.creationTimestamp) || 0)),
      ...fields,
    });
  const hasReason = (written?: string): boolean => written?.toLowerCase() === reason.toLowerCase();
  return rules.flatMap((rule) => {
    if (hasReason(rule.reason)) return eventOf(rule, fieldsFor(rule));
    return hasReason(rule.healthyReason) ? eventOf(rule, { isHealthy: true }) : [];
  });
}
