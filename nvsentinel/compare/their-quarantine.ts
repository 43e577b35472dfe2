/** NVSentinel's side of one node. Whether it holds the node is read from its store; only the reasons are modelled. */
import type { HealthEvent } from '../../core/event.js';
import { checkOf } from '../../core/faults/matching.js';
import type { Finding } from './causes.js';
import type { Setting, TheirRequest } from './difference.js';
import { gpusToReset, wasDrainedFor, type Keys, type Report } from './report.js';

/** An unhealthy event, and what has become of it on their side. */
export interface Reported extends Report {
  wasOptedOut: boolean;
  /** It is a reset that names no GPU, or its drain is stuck behind one. */
  lacksGpu: boolean;
  /** Its entities that no healthy event which they took up has named since. */
  unnamed: Set<string>;
  /** Set if a healthy event named all of it, and they kept it all the same. */
  missedClear?: { cause: Finding };
  /** Their quarantine ended by a healthy event that Lazaret cannot read. */
  endedUnreadably?: boolean;
}

/** How long after its own patch fault-quarantine may still see the Node without it. */
export const CACHE_LAG_MS = 1000;

/** From the event that quarantines a node until its release or cancellation. */
export class TheirQuarantine {
  /** All that their annotation may list. It can list fewer, where faults overlap. */
  readonly faults = new Map<string, Reported>();
  readonly requests: TheirRequest[] = [];
  /** The drains that succeeded, by their event's keys. */
  readonly drains = new Map<string, Report>();
  /** For each mark, their latest event that asks for it by our rule sets. */
  readonly earned = new Map<string, Reported>();
  /** Its beginning has expired from their store, and with it some of its faults. */
  readonly isTruncated: boolean;
  isCancelled = false;
  cancelledAt?: number;
  isStillDraining = false;
  /** When the first drain ended. Unset if none has begun. */
  drainEndsAt?: number;
  isRepaired = false;

  constructor(
    readonly first: Report,
    /** The last event that they took before it. */
    readonly previous: Report | undefined,
  ) {
    this.isTruncated = first.isHealthy || (first.status === 'AlreadyQuarantined' && !previous);
  }

  /**
   * When they requested a repair for the event, if they did. They also mark the events that an earlier request covers,
   * so with no resource to show, only the first mark counts.
   */
  requestTime(
    { status, at, drainedAt = at, remediated, remediatedAt }: Report,
    request?: TheirRequest,
  ): number | undefined {
    const markedAt = remediated && status !== 'Cancelled' ? remediatedAt : undefined;
    if (request) return Math.max(markedAt ?? request.createdAt, drainedAt);
    return this.isRepaired ? undefined : markedAt;
  }

  add(fault: Reported, request: TheirRequest | undefined, marks: string[]): void {
    this.faults.set(nameOf(fault.keys), fault);
    for (const mark of marks) this.earned.set(mark, fault);
    if (request) this.requests.push(request);
    this.isRepaired ||= this.requestTime(fault, request) !== undefined;
    if (!wasDrainedFor(fault)) return;
    this.drainEndsAt = Math.min(this.drainEndsAt ?? Infinity, fault.drainedAt ?? Infinity);
    this.isStillDraining ||= fault.drain === 'InProgress';
    if (fault.drain === 'Succeeded') this.drains.set(nameOf(fault.keys) + fault.event?.recommendedAction, fault);
  }

  /** Before it drains for a later event, their drainer reads the listed ones, and stumbles over a reset that has failed. */
  isStuck({ status, drain, at }: Report, { settledAt }: Setting): boolean {
    const isWaiting = status === 'AlreadyQuarantined' && drain === 'InProgress' && at < settledAt;
    return (
      isWaiting &&
      [...this.faults.values()].some((fault) => fault.drain === 'Failed' && gpusToReset(fault)?.length === 0)
    );
  }

  lists({ keys }: Report): boolean {
    return this.faults.has(nameOf(keys));
  }

  /** Whether they must have written a status on this healthy event, if they still held the node. */
  isTouchedBy({ keys }: Report): boolean {
    return [...this.faults.values()].some((fault) => covers(keys, fault.keys));
  }

  noteHealthy(healthy: Report, setting: Setting): void {
    for (const [name, fault] of this.faults) {
      if (healthy.status && healthy.keys.check === fault.keys.check) {
        for (const entity of healthy.keys.entities) fault.unnamed.delete(entity);
      }
      if (healthy.status && !healthy.event) fault.endedUnreadably = true;
      if (!covers(healthy.keys, fault.keys)) {
        const isAlike = healthy.event && fault.event && covers(ourKeys(healthy.event), ourKeys(fault.event));
        if (isAlike) fault.missedClear ??= { cause: 'spelling' };
      } else if (healthy.status) this.faults.delete(name);
      else fault.missedClear = { cause: whyMissed(healthy, fault, setting) };
    }
  }
}

export function isHalted({ at }: Report, { haltedAfter = Infinity }: Setting): boolean {
  return at >= haltedAfter;
}

function whyMissed(healthy: Report, fault: Report, setting: Setting): Finding {
  if (healthy.at <= (fault.quarantinedAt ?? fault.at) + CACHE_LAG_MS) return 'stale-cache';
  return isHalted(healthy, setting) ? 'breaker' : undefined;
}

/**
 * They strike out the keys that an event names, but store whole events and derive the keys anew at each reading. So a
 * fault goes only if one event names all of it.
 */
function covers(healthy: Keys, fault: Keys): boolean {
  const names = (part: 'entities' | 'codes'): boolean =>
    healthy[part].length === 0 || (fault[part].length > 0 && fault[part].every((one) => healthy[part].includes(one)));
  return healthy.check === fault.check && names('entities') && names('codes');
}

function ourKeys(event: HealthEvent): Keys {
  const entities = event.entitiesImpacted.map((one) => JSON.stringify([one.entityType.toLowerCase(), one.entityValue]));
  return { check: checkOf(event), entities, codes: event.errorCode };
}

function nameOf({ check, entities, codes }: Keys): string {
  return JSON.stringify([check, entities.toSorted(), codes.toSorted()]);
}
