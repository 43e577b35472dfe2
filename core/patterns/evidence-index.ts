import { faultsIn } from '../faults/fold.js';
import type { Fault, Ledger } from '../ledger.js';
import { isAttempt } from '../repair/request.js';
import { latest, millisecondsOf, NEVER, stampAt, type Stamp } from '../stamp.js';
import { collectorsOf } from './collectors.js';
import { isDerived } from './derived.js';
import type { Evidence } from './match.js';
import type { Pattern } from './pattern.js';
import { keyOf, MAX_LATENESS_MS, newestIn, type Series, type Subject } from './series.js';
import { faultFor } from './wording.js';

type Identity = Pick<Fault, 'id' | 'check'>;

/** A ledger's series and derived faults, by what they are about. */
export class EvidenceIndex {
  readonly series: Map<string, Series>;
  private readonly faults: Map<string, Fault>;
  private readonly identities = new Map<string, Identity | undefined>();
  private readonly dismissals: Ledger['clears'];
  private readonly repairs: number[];
  private readonly repaired: number[];
  private readonly floor: number;
  private readonly wholeFrom: number;

  constructor(private readonly ledger: Ledger) {
    const { evidence = [], faults, clears, orders, machine } = ledger;
    this.series = new Map(evidence.map((series) => [keyOf(series.source, series), series]));
    this.faults = new Map(faults.filter(isDerived).map((fault) => [fault.id, fault]));
    this.dismissals = clears.filter(({ faultId }) => faultId !== undefined);
    const attempts = orders.filter((request) => isAttempt(request) && request.values.nodeUid === machine?.uid);
    // What a person asked for, or planned, says nothing of the machine.
    const forFaults = attempts.filter(({ request, faultIds }) => request === undefined && faultIds.length > 0);
    this.repairs = forFaults.flatMap(({ finishedAt }) => finishedAt ?? []);
    this.repaired = attempts.flatMap(({ state, effectAt }) => (state === 'succeeded' && effectAt) || []);
    this.floor = firstMillisecondFrom(ledger.floor);
    this.wholeFrom = newestIn(evidence) - MAX_LATENESS_MS;
  }

  ownSeries(pattern: Pattern): Series[] {
    const { source } = collectorsOf(pattern).own;
    return [...this.series.values()].filter((series) => series.source === source);
  }

  /** The fault that stands for this subject. */
  faultOn(pattern: Pattern, subject: Subject): Fault | undefined {
    return this.faults.size > 0 ? this.faults.get(this.identityOf(pattern, subject)?.id ?? '') : undefined;
  }

  /** The first time whose events count: after the fault was last dismissed, and on this machine. */
  countsFrom(fault: Identity | undefined): number {
    const dismissed = this.dismissals.filter(({ faultId }) => faultId === fault?.id);
    const forgotten = this.ledger.floors.filter(({ check }) => check === fault?.check);
    return Math.max(this.floor, firstMillisecondFrom(latest([...dismissed, ...forgotten].map(({ at }) => at))));
  }

  countsFromFor(pattern: Pattern, subject: Subject): number {
    const isPlain = this.dismissals.length + this.ledger.floors.length === 0;
    return isPlain ? this.floor : this.countsFrom(this.identityOf(pattern, subject));
  }

  /** `series` may hold others than the ledger's. */
  evidenceOn(pattern: Pattern, own: Series, series = this.series): Evidence {
    const { against, recoveries } = collectorsOf(pattern);
    const entities = deviceOf(pattern, own);
    const others = against && series.get(keyOf(against.source, { entities }));
    const healthy = (recoveries ? [entities, []] : []).flatMap(
      (about) => series.get(keyOf(recoveries?.source ?? '', { entities: about }))?.runs ?? [],
    );
    return {
      pattern,
      own,
      against: others && { ...others, runs: others.runs.filter(({ to }) => to >= this.floor) },
      recoveries: [...this.repaired, ...healthy.map(({ from }) => from)],
      repairs: this.repairs,
      countsFrom: this.countsFromFor(pattern, own),
      wholeFrom: this.wholeFrom,
    };
  }

  private identityOf(pattern: Pattern, subject: Subject): Identity | undefined {
    const key = keyOf(`${pattern.name}\0`, subject);
    if (!this.identities.has(key)) this.identities.set(key, faultsIn(faultFor(pattern, subject, this.ledger.node))[0]);
    return this.identities.get(key);
  }
}

/** Without the place that the errors are confined to. */
export function deviceOf({ confinedTo }: Pattern, { entities }: Subject): Subject['entities'] {
  return entities.slice(0, entities.length - confinedTo.length);
}

function firstMillisecondFrom(stamp: Stamp): number {
  if (stamp === NEVER) return 0;
  const time = millisecondsOf(stamp);
  return stampAt(time) < stamp ? time + 1 : time;
}
