import { actionAskedBy, type HealthEvent } from '../event.js';
import type { Fault, Variant } from '../ledger.js';
import { latest, NEVER, type Stamp } from '../stamp.js';
import { canonical, compareText } from '../text.js';

export const MAX_SIGHTINGS = 16;

/** Forced outranks fatal, and fatal outranks asking for an action. */
export function gravityOf(event: HealthEvent): number {
  const forced = event.quarantineOverrides?.force === true;
  return 4 * Number(forced) + 2 * Number(event.isFatal) + Number(event.recommendedAction !== 'NONE');
}

/** The gravest first. */
export function variantsOf({ event, sightings, changedAfter, milder = [] }: Fault): Variant[] {
  return [{ event, sightings, ...(changedAfter !== undefined && { changedAfter }) }, ...milder];
}

/** The variant that a report is booked under. An overflow fault has just one, since its size is not counted. */
export function variantFor(fault: Fault, report: HealthEvent): Variant | undefined {
  return variantsOf(fault).find(({ event }) => fault.overflow ?? gravityOf(event) === gravityOf(report));
}

export function withReport(fault: Fault, { event, sightings }: Variant): Fault {
  const known = variantFor(fault, event);
  const booked = known ? merge(known, { event, sightings }) : { event, sightings };
  const others = variantsOf(fault).filter((variant) => variant.event !== known?.event);
  const [gravest = booked, ...milder] = [booked, ...others].sort((a, b) => gravityOf(b.event) - gravityOf(a.event));
  return assemble(fault, gravest, milder);
}

/** What is left of a fault without its sightings before `cutoff`: nothing, or one fault. */
export function remainderOf(fault: Fault, cutoff: Stamp): Fault[] {
  const [gravest, ...milder] = variantsOf(fault).flatMap(({ event, changedAfter, sightings: all }): Variant[] => {
    const sightings = all.filter((stamp) => stamp >= cutoff);
    const change = changedAfter !== undefined && changedAfter >= cutoff && { changedAfter };
    return sightings.length > 0 ? [{ event, sightings, ...change }] : [];
  });
  return gravest ? [assemble(fault, gravest, milder)] : [];
}

function assemble(fault: Fault, gravest: Variant, milder: Variant[]): Fault {
  const { changedAfter: _changedAfter, milder: _milder, ...identity } = fault;
  return { ...identity, ...gravest, ...(milder.length > 0 && { milder }) };
}

function merge(known: Variant, report: Variant): Variant {
  const sightings = [...new Set([...known.sightings, ...report.sightings])].sort();
  sightings.splice(1, sightings.length - MAX_SIGHTINGS);
  const [event, passed] =
    precedence(report.event, known.event) > 0 ? [report.event, known.event] : [known.event, report.event];
  const alike = gravityOf(event) === gravityOf(passed) && actionAskedBy(event) === actionAskedBy(passed);
  const changedAfter = alike ? known.changedAfter : latest([known.changedAfter ?? NEVER, passed.generatedTimestamp]);
  return { event, sightings, ...(changedAfter !== undefined && { changedAfter }) };
}

/** Reports with one stamp are told apart by content, so that the order of arrival never decides. */
function precedence(a: HealthEvent, b: HealthEvent): number {
  if (a === b) return 0;
  return (
    gravityOf(a) - gravityOf(b) ||
    compareText(a.generatedTimestamp, b.generatedTimestamp) ||
    compareText(canonical(a), canonical(b))
  );
}
