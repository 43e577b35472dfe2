import { actionAskedBy, type HealthEvent } from '../event.js';
import type { Fault, Variant } from '../ledger.js';
import { oncePerObject } from '../once-per-object.js';
import { earliest, latest, NEVER, type Stamp } from '../stamp.js';
import { canonical, compareText } from '../text.js';

export const MAX_SIGHTINGS = 16;

/** Forced outranks fatal, and fatal outranks asking for an action. */
export function gravityOf(event: HealthEvent): number {
  const forced = event.quarantineOverrides?.force === true;
  return 4 * Number(forced) + 2 * Number(event.isFatal) + Number(event.recommendedAction !== 'NONE');
}

/** The gravest first. */
export function variantsOf({ event, sightings, changedAfter, heardAt, milder = [] }: Fault): Variant[] {
  return [variant(event, sightings, changedAfter, heardAt), ...milder];
}

function variant(event: HealthEvent, sightings: Stamp[], changedAfter?: Stamp, heardAt?: Stamp): Variant {
  const isEarlier = heardAt && heardAt !== event.receivedAt;
  return { event, sightings, ...(changedAfter !== undefined && { changedAfter }), ...(isEarlier && { heardAt }) };
}

/** When the first of its reports arrived, as far as that is known. */
export function firstHeard({ heardAt, event }: Variant): Stamp {
  return heardAt ?? event.receivedAt ?? NEVER;
}

/** The variant that a report is booked under. An overflow fault has just one, since its size is not counted. */
export function variantFor(fault: Fault, report: HealthEvent): Variant | undefined {
  return variantsOf(fault).find(({ event }) => fault.overflow ?? gravityOf(event) === gravityOf(report));
}

export function withReport(fault: Fault, { event, sightings }: Variant): Fault {
  const known = variantFor(fault, event);
  const booked = known ? merge(known, { event, sightings }) : { event, sightings };
  const others = variantsOf(fault).filter((other) => other.event !== known?.event);
  const [gravest = booked, ...milder] = [booked, ...others].sort((a, b) => gravityOf(b.event) - gravityOf(a.event));
  return assemble(fault, gravest, milder);
}

/** What is left of a fault without its sightings before `cutoff`: nothing, or one fault. */
export function remainderOf(fault: Fault, cutoff: Stamp): Fault[] {
  const [gravest, ...milder] = variantsOf(fault).flatMap((whole): Variant[] => {
    const sightings = whole.sightings.filter((stamp) => stamp >= cutoff);
    const changedAfter = (whole.changedAfter ?? NEVER) >= cutoff ? whole.changedAfter : undefined;
    const heardAt = sightings.length === whole.sightings.length ? whole.heardAt : undefined;
    return sightings.length > 0 ? [variant(whole.event, sightings, changedAfter, heardAt)] : [];
  });
  return gravest ? [assemble(fault, gravest, milder)] : [];
}

function assemble(fault: Fault, gravest: Variant, milder: Variant[]): Fault {
  const { changedAfter: _changedAfter, heardAt: _heardAt, milder: _milder, ...identity } = fault;
  return { ...identity, ...gravest, ...(milder.length > 0 && { milder }) };
}

function merge(known: Variant, report: Variant): Variant {
  const sightings = [...new Set([...known.sightings, ...report.sightings])].sort();
  sightings.splice(1, sightings.length - MAX_SIGHTINGS);
  const [event, passed] =
    precedence(report.event, known.event) > 0 ? [report.event, known.event] : [known.event, report.event];
  const alike = gravityOf(event) === gravityOf(passed) && actionAskedBy(event) === actionAskedBy(passed);
  const changedAfter = alike ? known.changedAfter : latest([known.changedAfter ?? NEVER, passed.generatedTimestamp]);
  // A fault that was stored by the first release has no time of arrival. Its stamp stands in.
  const arrivals = [firstHeard(known) || (known.sightings[0] ?? NEVER), firstHeard(report)];
  const heardAt = alike ? earliest(arrivals) : event === known.event ? known.heardAt : undefined;
  return variant(event, sightings, changedAfter, event.receivedAt && heardAt);
}

const canonicalPart = oncePerObject((part: object) => canonical(part));

/** The faults of one event share its large parts, which are written out once. */
function compareContent(a: HealthEvent, b: HealthEvent): number {
  const rest = ({ entitiesImpacted, metadata, ...others }: HealthEvent): string => canonical(others);
  return (
    compareText(canonicalPart(a.entitiesImpacted), canonicalPart(b.entitiesImpacted)) ||
    compareText(canonicalPart(a.metadata), canonicalPart(b.metadata)) ||
    compareText(rest(a), rest(b))
  );
}

/** Reports with one stamp are told apart by content, so that the order of arrival never decides. */
function precedence(a: HealthEvent, b: HealthEvent): number {
  if (a === b) return 0;
  return gravityOf(a) - gravityOf(b) || compareText(a.generatedTimestamp, b.generatedTimestamp) || compareContent(a, b);
}
