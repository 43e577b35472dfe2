/** Alertmanager's alerts as health events. */
import { healthEvent, type Entity, type IncomingEvent } from '../event.js';
import type { StringMap } from '../kubernetes.js';
import { selects } from '../selector.js';
import { latest, millisecondsOf, NEVER, nextStamp, stampAt, type Stamp } from '../stamp.js';
import { canonical, clip, digest } from '../text.js';
import { ALERT_AGENT, CLEARED_BY } from './endings.js';
import { fieldsFor, type Severity } from './severity.js';

export interface Alert {
  isFiring: boolean;
  labels: StringMap;
  annotations: StringMap;
  startsAt?: Stamp;
  endsAt?: Stamp;
}

export interface AlertRule extends Severity {
  /** A label selector. */
  match: string;
  nodeLabel: string;
  clearedBy: 'monitor' | 'repair';
}

export interface AlertSettings {
  rules: AlertRule[];
  /** How old the state that a notification shows may be. */
  lag: number;
}

const MAX_TEXT = 1024;
/** Repeats are dated in steps, so that those of two Alertmanagers are stored once. */
const STEPS_PER_LAG = 5;

export function ruleFor({ labels }: Alert, { rules }: AlertSettings): AlertRule | undefined {
  return rules.find(({ match }) => selects(match, labels));
}

/** The node's name is as the label has it, but for a port and the letter case. It may be blank, or no valid name. */
export function eventForAlert(alert: Alert, rule: AlertRule, lag: number, now: number): IncomingEvent {
  const { labels, annotations, isFiring } = alert;
  const label = (name: string): string => (Object.hasOwn(labels, name) && labels[name]?.trim()) || '';
  const gpu = gpuOf(label);
  const isLatched = rule.clearedBy === 'repair';
  const stamp = stampOf(alert, isLatched ? NEVER : stillSoAt(alert, lag, now));
  const event = healthEvent({
    nodeName: label(rule.nodeLabel).replace(/:\d+$/, '').toLowerCase(),
    agent: ALERT_AGENT,
    componentClass: gpu.length > 0 ? 'GPU' : 'Node',
    checkName: label('alertname'),
    errorCode: [label('xid') || label('err_code')].filter(Boolean),
    // Alerts of one name on one node, as for two disks, resolve one by one.
    entitiesImpacted: [...gpu, { entityType: 'ALERT', entityValue: digest(canonical(labels), 8) }],
    message: clip(annotations.summary || annotations.description || annotations.message || '', MAX_TEXT),
    metadata: {
      ...Object.fromEntries(Object.entries(labels).map(([name, value]) => [name, clip(value, MAX_TEXT)])),
      [CLEARED_BY]: rule.clearedBy,
    },
    generatedTimestamp: NEVER,
    ...(isFiring ? fieldsFor(rule) : { isHealthy: true }),
    ...(!isFiring && isLatched && { processingStrategy: 'STORE_ONLY' }),
  });
  return { ...event, generatedTimestamp: stamp };
}

/**
 * A repeat has the start of its alert, so by that it would never be news, not even after a repair. By its arrival it
 * would outrank a resolution that another Alertmanager has sent already. So it is dated `lag` before its arrival.
 */
function stillSoAt({ startsAt }: Alert, lag: number, now: number): Stamp {
  if (!startsAt) return NEVER;
  const [start, step] = [millisecondsOf(startsAt), Math.max(1, Math.floor(lag / STEPS_PER_LAG))];
  const steps = Math.floor((now - lag - start) / step);
  return steps > 0 ? stampAt(start + steps * step) : NEVER;
}

/** A resolution comes after every repeat that has arrived before it. Undefined is the time of arrival. */
function stampOf({ isFiring, startsAt, endsAt }: Alert, stillSo: Stamp): Stamp | undefined {
  const lastFiring = startsAt && latest([startsAt, stillSo]);
  if (isFiring) return lastFiring;
  return endsAt && latest([endsAt, lastFiring ? nextStamp(lastFiring) : NEVER]);
}

/** From dcgm-exporter's labels. It writes an address with eight digits for the domain, where the kernel has four. */
function gpuOf(label: (name: string) => string): Entity[] {
  const values = {
    GPU: label('gpu'),
    GPU_UUID: label('UUID').startsWith('GPU-') ? label('UUID') : '',
    PCI: label('pci_bus_id')
      .toLowerCase()
      .replace(/^0000(?=\w{4}:)/, ''),
  };
  return Object.entries(values).flatMap(([entityType, entityValue]) =>
    entityValue ? { entityType, entityValue } : [],
  );
}
