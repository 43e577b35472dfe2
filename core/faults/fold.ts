import { isRecordOnly, type HealthEvent } from '../event.js';
import { lastSeen, type Clear, type Fault, type Ledger } from '../ledger.js';
import { latest, NEVER, nextStamp, type Stamp } from '../stamp.js';
import { digest } from '../text.js';
import { forgetSurplusClears, mergeClears } from './clears.js';
import { FaultTable } from './fault-table.js';
import { bearsOn, checkOf, clearedBefore, entitiesKey } from './matching.js';
import { rankUnder, type Rank } from './rank.js';
import { SendersOrder } from './senders-order.js';
import { remainderOf } from './variants.js';

/** Work that can be paused. It yields about how many microseconds each step has taken. */
type Steps<Result> = Generator<number, Result>;

const REPORT_COST = 20;

/** Folds events into a ledger. Within the ledger's bounds, neither their order nor repeats change the faults. */
export function fold(ledger: Ledger, events: HealthEvent[], serialTypes: string[], rank?: Rank): Ledger {
  return atOnce(foldInSteps(ledger, events, serialTypes, rank));
}

export function* foldInSteps(
  ledger: Ledger,
  events: HealthEvent[],
  serialTypes: string[],
  rank: Rank = rankUnder([]),
): Steps<Ledger> {
  const order = new SendersOrder(ledger);
  const acted: HealthEvent[] = [];
  for (const event of events.filter((one) => !isRecordOnly(one))) {
    acted.push(order.place(event));
    yield REPORT_COST;
  }
  const clears = acted.filter((event) => event.isHealthy).map(clearFrom);
  const reports = acted.filter((event) => !event.isHealthy);
  const cleared = yield* addClears(ledger, clears, serialTypes);
  const folded = yield* addFaults(cleared, reports, serialTypes, rank);
  return clears.length > 0 ? forgetSurplusClears(folded) : folded;
}

export function atOnce<Result>(steps: Steps<Result>): Result {
  let step = steps.next();
  while (!step.done) step = steps.next();
  return step.value;
}

/** Dismisses the faults as they were last seen, or as they were before a given time. Later reports stand. */
export function dismiss(ledger: Ledger, faults: Fault[], before?: Stamp): Ledger {
  const dismissals = faults.map((fault): Clear => {
    return { check: fault.check, faultId: fault.id, at: before ?? nextStamp(lastSeen(fault)), codes: [], entities: [] };
  });
  return dismissals.length > 0 ? forgetSurplusClears(atOnce(addClears(ledger, dismissals, undefined))) : ledger;
}

/** Drops all that happened before `floor`, and keeps it from coming back. */
export function raiseFloor(ledger: Ledger, floor: Stamp): Ledger {
  return {
    ...ledger,
    floor: latest([ledger.floor, floor]),
    faults: ledger.faults.flatMap((fault) => remainderOf(fault, floor)),
    clears: ledger.clears.filter((clear) => clear.at > floor),
  };
}

/** Dismissals name their fault, so they come without serial types and are not combined with older clears. */
function* addClears(ledger: Ledger, added: Clear[], serialTypes: string[] | undefined): Steps<Ledger> {
  if (added.length === 0) return ledger;
  const clears = mergeClears([...ledger.clears, ...added]);
  const [combined, types] = serialTypes ? [clears, serialTypes] : [added, []];
  const faults: Fault[] = [];
  for (const fault of ledger.faults) {
    const isTouched = added.some((clear) => bearsOn(clear, fault, types));
    faults.push(...(isTouched ? remainderOf(fault, clearedBefore(fault, combined, types)) : [fault]));
    yield costOfMatching(fault, isTouched ? combined : added);
  }
  return { ...ledger, clears, faults };
}

function* addFaults(ledger: Ledger, events: HealthEvent[], serialTypes: string[], rank: Rank): Steps<Ledger> {
  if (events.length === 0) return ledger;
  const table = new FaultTable(ledger.faults, rank);
  const cutoffs = new Map<string, Stamp>();
  const isCurrent = (report: Fault): boolean => {
    const cutoff =
      cutoffs.get(report.id) ??
      latest([
        ledger.floor,
        ledger.floors.find((floor) => floor.check === report.check)?.at ?? NEVER,
        clearedBefore(report, ledger.clears, serialTypes),
      ]);
    cutoffs.set(report.id, cutoff);
    return lastSeen(report) >= cutoff;
  };
  for (const event of events) {
    for (const report of faultsIn(event)) {
      const placed = isCurrent(report) && table.placeFor(report, event);
      if (placed && isCurrent(placed)) table.add(placed);
      yield REPORT_COST + costOfMatching(report, ledger.clears);
    }
  }
  return { ...ledger, faults: table.list() };
}

function costOfMatching({ event }: Fault, clears: Clear[]): number {
  return clears.length * (1 + event.entitiesImpacted.length / 20);
}

/** One fault for each error code, since a healthy event may clear one code and leave another. */
export function faultsIn(event: HealthEvent): Fault[] {
  const check = checkOf(event);
  const devices = digest(check + entitiesKey(event.entitiesImpacted));
  const codeLists = event.errorCode.length > 0 ? event.errorCode.map((code) => [code]) : [[]];
  return codeLists.map((errorCode) => ({
    id: digest(devices + JSON.stringify(errorCode)),
    check,
    event: { ...event, errorCode },
    sightings: [event.generatedTimestamp],
  }));
}

function clearFrom(event: HealthEvent): Clear {
  return {
    check: checkOf(event),
    at: event.generatedTimestamp,
    codes: event.errorCode,
    entities: event.entitiesImpacted,
    ...(event.sentAs && { sentAs: event.sentAs }),
  };
}
