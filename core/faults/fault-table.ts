import type { HealthEvent } from '../event.js';
import type { Fault } from '../ledger.js';
import { oncePerObject } from '../once-per-object.js';
import { compareText, digest } from '../text.js';
import type { Rank } from './rank.js';
import { sizeOfEvent } from './size.js';
import { MAX_SIGHTINGS, variantFor, variantsOf, withReport } from './variants.js';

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
  /** Below this, no fault ranks. It saves searching a full table in vain. */
  private leastRank = -Infinity;
  private readonly rank: Rank;

  constructor(faults: Fault[], rank: Rank) {
    this.rank = oncePerObject(rank);
    for (const fault of faults) this.put(fault);
  }

  /**
   * Returns the fault that a report has to be booked as: itself, or an overflow fault if it has no room. Faults that
   * rank below the event that it came in make room for it, and overflow in its place.
   */
  placeFor(report: Fault, sentIn: HealthEvent): Fault {
    while (!this.hasRoomFor(report)) {
      const least = this.leastBelow(this.rank(sentIn), report.id);
      if (!least) return this.asOverflow(report);
      this.faults.delete(least.id);
      this.chars -= sizeOf(least);
      for (const { event, sightings } of variantsOf(least)) {
        this.add(this.asOverflow({ id: least.id, check: least.check, event, sightings }));
      }
    }
    this.leastRank = -Infinity;
    return report;
  }

  add(report: Fault): void {
    const known = this.faults.get(report.id);
    this.put(known ? withReport(known, report) : report);
  }

  list(): Fault[] {
    return [...this.faults.values()].sort((a, b) => compareText(a.id, b.id));
  }

  private hasRoomFor(report: Fault): boolean {
    const known = this.faults.get(report.id);
    const full = !known && this.faults.size - this.overflows >= MAX_FAULTS;
    return !full && this.chars + growth(known, report.event) <= Math.max(this.chars, MAX_FAULTS_CHARS);
  }

  private leastBelow(rank: number, except: string): Fault | undefined {
    if (rank <= this.leastRank) return undefined;
    let [least, bar]: [Fault | undefined, number] = [undefined, rank];
    for (const fault of this.faults.values()) {
      if (fault.overflow) continue;
      const own = (fault.milder ?? []).reduce(
        (most, { event }) => Math.max(most, this.rank(event)),
        this.rank(fault.event),
      );
      if (own < bar && fault.id !== except) [least, bar] = [fault, own];
    }
    if (!least && !this.faults.has(except)) this.leastRank = rank;
    return least;
  }

  /** With no entities it cannot pass for the fault of a single GPU. */
  private asOverflow(report: Fault): Fault {
    const fits = this.overflows < MAX_OVERFLOW_FAULTS || this.faults.has(overflowId(report.check));
    const check = fits ? report.check : EVERY_CHECK;
    const event = { ...report.event, entitiesImpacted: [] };
    return { ...report, id: overflowId(check), check, overflow: true, event };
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
  if (!known) return sizeOfEvent(report);
  const replaced = variantFor(known, report);
  return sizeOfEvent(report) + (replaced ? -sizeOfEvent(replaced.event) : VARIANT_CHARS);
}

function sizeOf(fault: Fault | undefined): number {
  if (!fault) return 0;
  return (fault.milder ?? []).reduce(
    (sum, { event }) => sum + sizeOfEvent(event) + VARIANT_CHARS,
    sizeOfEvent(fault.event),
  );
}
