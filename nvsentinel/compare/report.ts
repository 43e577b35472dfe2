/** A document of their store, read as an event and what their modules made of it. */
import { entityValues, type HealthEvent } from '../../core/event.js';
import { describeFault, nameFault } from '../../core/faults/describe.js';
import { stampAt } from '../../core/stamp.js';
import { isMapping, mappingAt, type Mapping } from '../../platform/mapping.js';
import { eventIn, type TheirEvent } from '../store/their-store.js';

/** The fields by which a healthy event finds its faults. */
export interface Keys {
  check: string;
  entities: string[];
  codes: string[];
}

export interface Report {
  id: string;
  at: number;
  /** As Lazaret reads it, if it can. */
  event?: HealthEvent;
  /** As it was sent, if one of our overrides has changed it. */
  sent?: HealthEvent;
  isHealthy: boolean;
  /** As NVSentinel reads them, letter for letter. */
  keys: Keys;
  /** Unset if the event changed nothing for fault-quarantine. */
  status?: 'Quarantined' | 'AlreadyQuarantined' | 'UnQuarantined' | 'Cancelled';
  quarantinedAt?: number;
  drain?: 'InProgress' | 'Succeeded' | 'AlreadyDrained' | 'Failed' | 'Cancelled';
  drainedAt?: number;
  remediated?: boolean;
  /** On a cancelled event, this is when it was cancelled. */
  remediatedAt?: number;
}

export const STATUSES = ['Quarantined', 'AlreadyQuarantined', 'UnQuarantined', 'Cancelled'] as const;
const DRAINS = ['InProgress', 'Succeeded', 'AlreadyDrained', 'Failed', 'Cancelled'] as const;

export function readReport(document: TheirEvent): Report {
  const written = document.healthevent ?? {};
  const status: Mapping = document.healtheventstatus ?? {};
  const at = (document.createdAt instanceof Date ? document.createdAt : document._id.getTimestamp()).getTime();
  const remediated = isMapping(status.faultremediated) ? status.faultremediated.value : status.faultremediated;
  return {
    id: String(document._id),
    at,
    event: readEvent(document, at),
    isHealthy: written.ishealthy === true,
    keys: {
      check: JSON.stringify([written.agent, written.componentclass, written.checkname, written.version ?? 0]),
      entities: listIn(written.entitiesimpacted)
        .filter(isMapping)
        .map(({ entitytype, entityvalue }) => JSON.stringify([entitytype, entityvalue])),
      codes: listIn(written.errorcode).map(String),
    },
    status: STATUSES.find((known) => known === status.nodequarantined),
    quarantinedAt: timeIn(status.quarantinefinishtimestamp),
    drain: DRAINS.find((known) => known === mappingAt(status, 'userpodsevictionstatus').status),
    drainedAt: timeIn(status.drainfinishtimestamp),
    remediated: typeof remediated === 'boolean' ? remediated : undefined,
    remediatedAt: timeIn(status.lastremediationtimestamp),
  };
}

/** How a difference names the event that it is about. */
export function subjectOf(report: Report | undefined): { fault: string; eventId: string } {
  if (!report) return { fault: '', eventId: '' };
  const { event, id } = report;
  if (!event) return { fault: 'a document that is not a valid event', eventId: id };
  return { fault: event.isHealthy ? `healthy: ${nameFault(event)}` : describeFault(event), eventId: id };
}

/** Whether their drainer set about removing pods for it. A custom drain is recorded as `AlreadyDrained`. */
export function wasDrainedFor({ isHealthy, event, drain }: Report): boolean {
  return !isHealthy && !event?.drainOverrides?.skip && drain !== undefined && drain !== 'Failed';
}

/** The GPUs that a COMPONENT_RESET names, or undefined for any other event. */
export function gpusToReset({ event: read, sent: event = read }: Report): string[] | undefined {
  return event?.recommendedAction === 'COMPONENT_RESET' ? entityValues(event, 'GPU_UUID') : undefined;
}

/** As the journal would have stored it: a stamp in the future gives way to the time of arrival. */
function readEvent(document: TheirEvent, at: number): HealthEvent | undefined {
  const receivedAt = stampAt(at);
  try {
    const { generatedTimestamp = receivedAt, ...event } = eventIn(document);
    const isAhead = generatedTimestamp >= stampAt(at + 1);
    return isAhead
      ? { ...event, receivedAt, generatedTimestamp: receivedAt, sentAs: generatedTimestamp }
      : { ...event, receivedAt, generatedTimestamp };
  } catch {
    return undefined;
  }
}

function listIn(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}

/** Their older releases store dates, and the newer ones protobuf's two parts. */
function timeIn(value: unknown): number | undefined {
  if (value instanceof Date) return value.getTime();
  if (!isMapping(value)) return undefined;
  return Number(value.seconds) * 1000 + Math.floor(Number(value.nanos ?? 0) / 1e6) || undefined;
}
