import { actionAskedBy, type HealthEvent } from '../event.js';
import type { Fault } from '../ledger.js';
import { latest, NEVER } from '../stamp.js';
import { canonical, compareText, digest } from '../text.js';

export const MAX_FAULTS = 1000;
const MAX_FAULTS_CHARS = 2_000_000;
const MAX_OVERFLOW_FAULTS = 30;
const MAX_SIGHTINGS = 16;

/** No healthy event names this check, so only a person can remove what overflows into it. */
const EVERY_CHECK = '*';

/** A node's faults while a batch is folded into them, within the ledger's bounds. */
export class FaultTable {
  private readonly faults = new Map<string, Fault>();
  private chars = 0;
  private overflows = 0;

  constructor(faults: Fault[]) {
    for (const fault of faults) this.put(fault);
  }

  /** Returns the fault that a report has to be booked as: itself, or an overflow fault if it has no room. */
  placeFor(report: Fault): Fault {
    const known = this.faults.get(report.id);
    const full = !known && this.faults.size - this.overflows >= MAX_FAULTS;
    if (!full && this.chars - sizeOf(known) + sizeOf(report) <= MAX_FAULTS_CHARS) return report;
    const fits = this.overflows < MAX_OVERFLOW_FAULTS || this.faults.has(overflowId(report.check));
    const check = fits ? report.check : EVERY_CHECK;
    // With no entities it cannot pass for the fault of a single GPU.
    return {
      ...report,
      id: overflowId(check),
      check,
      overflow: true,
      event: { ...report.event, entitiesImpacted: [] },
    };
  }

  add(report: Fault): void {
    const known = this.faults.get(report.id) ?? report;
    const sightings = [...new Set([...known.sightings, ...report.sightings])].sort();
    sightings.splice(1, sightings.length - MAX_SIGHTINGS);
    const order =
      (report.overflow && severity(report.event) - severity(known.event)) || recency(report.event, known.event);
    const [kept, passed] = order > 0 ? [report.event, known.event] : [known.event, report.event];
    const change = !asksAlike(kept, passed) && latest([known.changedAfter ?? NEVER, passed.generatedTimestamp]);
    this.put({ ...known, sightings, event: kept, ...(change && { changedAfter: change }) });
  }

  list(): Fault[] {
    return [...this.faults.values()].sort((a, b) => compareText(a.id, b.id));
  }

  private put(fault: Fault): void {
    const known = this.faults.get(fault.id);
    if (!fault.overflow) this.chars += sizeOf(fault) - sizeOf(known);
    else if (!known) this.overflows++;
    this.faults.set(fault.id, fault);
  }
}

function overflowId(check: string): string {
  return digest(`overflow ${check}`);
}

const sizes = new WeakMap<HealthEvent, number>();

function sizeOf(fault: Fault | undefined): number {
  if (!fault) return 0;
  const size = sizes.get(fault.event) ?? JSON.stringify(fault.event).length;
  sizes.set(fault.event, size);
  return size;
}

function severity(event: HealthEvent): number {
  return (event.quarantineOverrides?.force ? 2 : 0) + Number(event.isFatal);
}

function asksAlike(a: HealthEvent, b: HealthEvent): boolean {
  return severity(a) === severity(b) && actionAskedBy(a) === actionAskedBy(b);
}

/** Reports with one stamp are told apart by content, so that the order of arrival never decides. */
function recency(a: HealthEvent, b: HealthEvent): number {
  if (a === b) return 0;
  return (
    compareText(a.generatedTimestamp, b.generatedTimestamp) ||
    severity(a) - severity(b) ||
    compareText(canonical(a), canonical(b))
  );
}
