import type { HealthEvent } from '../event.js';
import type { Fault } from '../ledger.js';
import { compareText, digest } from '../text.js';
import { MAX_SIGHTINGS, variantFor, withReport } from './variants.js';

export const MAX_FAULTS = 1000;
const MAX_FAULTS_CHARS = 2_000_000;
const MAX_OVERFLOW_FAULTS = 30;
/** What a milder variant takes beside its event. The gravest's sightings are bounded by the number of faults. */
const VARIANT_CHARS = 40 * MAX_SIGHTINGS;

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
    if (!full && this.chars + growth(known, report.event) <= MAX_FAULTS_CHARS) return report;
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
    const known = this.faults.get(report.id);
    this.put(known ? withReport(known, report) : report);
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

function growth(known: Fault | undefined, report: HealthEvent): number {
  if (!known) return lengthOf(report);
  const replaced = variantFor(known, report);
  return lengthOf(report) + (replaced ? -lengthOf(replaced.event) : VARIANT_CHARS);
}

function sizeOf(fault: Fault | undefined): number {
  if (!fault) return 0;
  return (fault.milder ?? []).reduce((sum, { event }) => sum + lengthOf(event) + VARIANT_CHARS, lengthOf(fault.event));
}

const lengths = new WeakMap<HealthEvent, number>();

function lengthOf(event: HealthEvent): number {
  const length = lengths.get(event) ?? JSON.stringify(event).length;
  lengths.set(event, length);
  return length;
}
