import { timeText } from '../duration.js';
import { toWire } from '../event.js';
import type { Counted } from '../faults/findings.js';
import type { Node, StringMap, Taint } from '../kubernetes.js';
import { firstSeen, type Fault, type Ledger } from '../ledger.js';
import type { Phase } from '../phases.js';
import { lastRepair } from '../repair/episode-requests.js';
import { clip } from '../text.js';
import { isInPool } from './pool.js';
import { filterMap, isMarked, withoutMarks } from './record.js';

/** Keys that NVSentinel's janitor and its users' dashboards read. */
export const NVSENTINEL = {
  events: 'quarantineHealthEvent',
  taints: 'quarantineHealthEventAppliedTaints',
  labels: 'quarantineHealthEventAppliedLabels',
  cordoned: 'quarantineHealthEventIsCordoned',
  cordonPreExisting: 'quarantineHealthEventCordonPreExisting',
  uncordoned: 'quarantinedNodeUncordonedManually',
  untainted: 'quarantinedNodeUntaintedManually',
  stateLabel: 'dgxc.nvidia.com/nvsentinel-state',
} as const;

const MAX_EVENTS_CHARS = 16_000;

export function isHeldByNvsentinel(node: Node): boolean {
  return !isMarked(node) && showsTheirQuarantine(node);
}

/** In the pool their modules run, and a forced event makes them quarantine a node over our marks. */
export function isLeftToNvsentinel(node: Node): boolean {
  return isHeldByNvsentinel(node) || (isInPool(node) && showsTheirQuarantine(withoutMarks(node)));
}

function showsTheirQuarantine({ metadata }: Node): boolean {
  return metadata.annotations?.[NVSENTINEL.events] !== undefined;
}

/** The Node without what an earlier quarantine of theirs has left under the keys of these labels. */
export function withoutTheirLeftovers(node: Node, wanted: StringMap): Node {
  const { labels = {}, annotations = {} } = node.metadata;
  if (showsTheirQuarantine(node)) return node;
  const cordonKeys = Object.keys(wanted).filter((key) => /cordon-(by|reason|timestamp)$/.test(key));
  const wasTheirs =
    NVSENTINEL.uncordoned in annotations ||
    NVSENTINEL.untainted in annotations ||
    cordonKeys.some((key) => labels[key] === 'NVSentinel');
  const stale = wasTheirs ? [NVSENTINEL.stateLabel, ...cordonKeys] : [];
  return { ...node, metadata: { ...node.metadata, labels: filterMap(labels, (key) => !stale.includes(key)) } };
}

/** As many of the faults as fit, in the spelling of NVSentinel's annotation. */
export function eventsAnnotation(faults: Fault[]): string {
  const entries: string[] = [];
  let chars = 0;
  for (const fault of faults) {
    // Their drainer looks each ID up in their store, and waits for ever for one that is not there.
    const id = fault.event.inTheirStore ? fault.event.id : '';
    const event = { ...fault.event, id, message: clip(fault.event.message, 256), metadata: {} };
    const fields = Object.entries(toWire({ ...event, generatedTimestamp: firstSeen(fault) }));
    const entry = JSON.stringify(Object.fromEntries(fields.filter(([, value]) => !isZero(value))));
    if (chars + entry.length > MAX_EVENTS_CHARS) continue;
    chars += entry.length;
    entries.push(entry);
  }
  return `[${entries.join()}]`;
}

export function taintsAnnotation(taints: Taint[], preExisting: (taint: Taint) => boolean): string {
  return JSON.stringify(taints.map((taint) => ({ ...taint, preExisting: preExisting(taint) })));
}

export function cordonLabels(prefix: string, cordoning: Counted[], fallbackReason: string, now: number): StringMap {
  const forced = cordoning.find((counted) => counted.forced)?.fault.event;
  const names = new Set(cordoning.flatMap(({ ruleSets }) => ruleSets.map((ruleSet) => ruleSet.name)));
  const by = forced ? [forced.agent, forced.metadata.creator_id].filter(Boolean).join('-') : 'Lazaret';
  return {
    [`${prefix}cordon-by`]: labelValue(by),
    [`${prefix}cordon-reason`]: labelValue(forced?.message || [...names].sort().join('-') || fallbackReason),
    [`${prefix}cordon-timestamp`]: timeText(now).replaceAll(':', '-'),
  };
}

/** The nearest of NVSentinel's states. */
export function stateLabel(ledger: Ledger, phase: Phase): string {
  const blocked = ledger.episode?.drain?.report?.blockers.length;
  if (phase === 'needs-attention') return blocked ? 'draining' : 'remediation-failed';
  if (phase === 'draining' || phase === 'remediating') return phase;
  if (lastRepair(ledger)?.state === 'succeeded') return 'remediation-succeeded';
  return blocked === 0 ? 'drain-succeeded' : 'quarantined';
}

export function labelValue(text: string): string {
  return text
    .slice(0, 1000)
    .replace(/[^\w.-]/g, '-')
    .replace(/^[_.-]+/, '')
    .slice(0, 63)
    .replace(/[_.-]+$/, '');
}

function isZero(value: unknown): boolean {
  return !value || (typeof value === 'object' && Object.keys(value).length === 0);
}
