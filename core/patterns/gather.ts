/** Adds events to a ledger's evidence, and works out which derived faults that raises, changes or disproves. */
import type { HealthEvent } from '../event.js';
import { sizeOfEvent } from '../faults/size.js';
import { firstHeard } from '../faults/variants.js';
import type { Fault, Ledger } from '../ledger.js';
import { latest, NEVER, stampAt, type Stamp } from '../stamp.js';
import { compareText } from '../text.js';
import { collectorsFor, collectorsOf, type Collector } from './collectors.js';
import { matchOf } from './derived.js';
import { deviceOf, EvidenceIndex } from './evidence-index.js';
import { countingRuns, standingMatch, type Evidence, type Match } from './match.js';
import type { Pattern } from './pattern.js';
import { isEvidence, Report } from './report.js';
import { forgetSurplus, joinRuns, keyOf, laterSample, withinRoom } from './series.js';
import type { Run, Series, Subject } from './series.js';
import { faultFor, withMatch } from './wording.js';

export interface Gathered {
  /** With the new evidence, and without the derived faults that it bears on. */
  ledger: Ledger;
  /** Folded into that, these put back the faults that stand. */
  derived: HealthEvent[];
}

/** What some events add to one series. */
interface Addition {
  collector: Collector;
  subject: Subject;
  runs: Run[];
  reports: Report[];
}

/** Judging a series takes the square of its length, so a series never grows by more than this at a time. */
const EVENTS_AT_ONCE = 200;
/** Rough microseconds, for whoever pauses between the steps. */
const COST = { event: 5, character: 0.01, expression: 30, expressionCharacter: 0.1, series: 20, pairOfRuns: 0.02 };

export function* gather(ledger: Ledger, events: HealthEvent[], patterns: Pattern[]): Generator<number, Gathered> {
  const collectors = collectorsFor(patterns);
  const sorted = (patterns.length > 0 ? events.filter(isEvidence) : []).sort((a, b) =>
    compareText(a.generatedTimestamp, b.generatedTimestamp),
  );
  let gathering: Gathering | undefined;
  for (let start = 0; start < sorted.length; start += EVENTS_AT_ONCE) {
    const additions = yield* collect(sorted.slice(start, start + EVENTS_AT_ONCE), collectors);
    if (additions.size > 0) yield* (gathering ??= new Gathering(ledger, patterns)).add(additions);
  }
  return gathering?.result(latest(sorted.map(({ receivedAt = NEVER }) => receivedAt))) ?? { ledger, derived: [] };
}

function* collect(events: HealthEvent[], collectors: Collector[]): Generator<number, Map<string, Addition>> {
  const additions = new Map<string, Addition>();
  for (const event of events) {
    const [report, size] = [new Report(event), sizeOfEvent(event)];
    let cost = COST.event + COST.character * size;
    for (const collector of collectors) {
      if (collector.checks.length > 0 && !collector.checks.includes(event.checkName)) continue;
      if (collector.isSlow) cost += COST.expression + COST.expressionCharacter * size;
      const note = collector.read(report);
      if (!note) continue;
      const key = keyOf(collector.source, note.subject);
      const addition = additions.get(key) ?? { collector, subject: note.subject, runs: [], reports: [] };
      if (addition.runs.push(note.run) === 1) additions.set(key, addition);
      addition.reports.push(report);
    }
    yield cost;
  }
  return additions;
}

class Gathering {
  private readonly index: EvidenceIndex;
  private series: Map<string, Series>;
  /** For each subject that has had a match, by the key of its series. */
  private readonly verdicts = new Map<string, { evidence: Evidence; match?: Match; fault?: Fault }>();

  constructor(
    private readonly ledger: Ledger,
    private readonly patterns: Pattern[],
  ) {
    this.index = new EvidenceIndex(ledger);
    this.series = this.index.series;
  }

  /** It judges before it forgets, so a match does not depend on there being room for its evidence. */
  *add(additions: Map<string, Addition>): Generator<number, void> {
    const after = new Map(this.series);
    const owners = new Map(this.patterns.map((pattern) => [collectorsOf(pattern).own.source, pattern]));
    for (const [key, addition] of additions) {
      after.set(key, this.extended(after.get(key), addition, owners.get(addition.collector.source)));
      yield COST.series;
    }
    for (const [key, own] of after) {
      const pattern = owners.get(own.source);
      if (!pattern || !(additions.has(key) || bearsOn(additions, pattern, own))) continue;
      this.judge(key, this.index.evidenceOn(pattern, own, after));
      yield COST.series + COST.pairOfRuns * own.runs.length ** 2;
    }
    const kept = [...after].map(([key, series]) => withinRoom(series, additions.get(key)?.collector.room ?? Infinity));
    this.series = new Map(forgetSurplus(kept).map((series) => [keyOf(series.source, series), series]));
  }

  result(receivedAt: Stamp): Gathered {
    const verdicts = [...this.verdicts.values()];
    const judged = new Set(verdicts.map(({ fault }) => fault));
    const derived = verdicts.flatMap(({ evidence, match, fault }): HealthEvent[] => {
      if (!match) return [];
      const event = withMatch(faultFor(evidence.pattern, evidence.own, this.ledger.node), evidence, match);
      // A rule set's `for` runs from when the fault was first heard of.
      const heardAt = (fault && firstHeard(fault)) || receivedAt;
      return [
        { ...event, generatedTimestamp: stampAt(match.at), ...(heardAt && { receivedAt: heardAt }) },
        { ...event, ...(receivedAt && { receivedAt }) },
      ];
    });
    const faults = this.ledger.faults.filter((fault) => !judged.has(fault));
    return { ledger: { ...this.ledger, evidence: [...this.series.values()], faults }, derived };
  }

  private extended(known: Series | undefined, addition: Addition, owner: Pattern | undefined): Series {
    const { collector, subject, runs, reports } = addition;
    const { source, span, gap } = collector;
    const { entities, code } = subject;
    const series: Series = { entities, code, source, span, runs: known?.runs ?? [], lostUntil: known?.lostUntil };
    if (!owner) return Object.assign(series, { runs: joinRuns([...series.runs, ...runs], gap) });
    // What no longer counts must not join what does.
    const countsFrom = this.index.countsFromFor(owner, subject);
    const counting = countingRuns({ own: series, pattern: owner, countsFrom });
    const last = reports.at(-1)?.at;
    return Object.assign(series, {
      runs: joinRuns([...counting, ...runs.filter(({ from }) => from >= countsFrom)], gap),
      latest: reports
        .filter(({ at }) => at === last)
        .map(({ sample }) => sample)
        .reduce(laterSample, known?.latest),
    });
  }

  private judge(key: string, evidence: Evidence): void {
    const { pattern, own, countsFrom } = evidence;
    const fault = this.index.faultOn(pattern, own);
    const standing = this.verdicts.has(key) ? this.verdicts.get(key)?.match : fault && matchOf(fault);
    const before = standing && this.series.get(key);
    // Only a match that the evidence still shows can be disproved by more of it. Forgetting disproves nothing.
    const shown = before && standingMatch(this.index.evidenceOn(pattern, before, this.series));
    const isShown = shown && shown.at === standing.at && shown.from <= standing.from;
    const match = standingMatch(evidence, standing && !isShown && standing.from >= countsFrom ? standing : undefined);
    if (match ?? standing) this.verdicts.set(key, { evidence, match, fault });
  }
}

function bearsOn(additions: Map<string, Addition>, pattern: Pattern, own: Series): boolean {
  const { against, recoveries } = collectorsOf(pattern);
  const entities = deviceOf(pattern, own);
  const adds = (collector: Collector | undefined, subject: Subject): boolean =>
    !!collector && additions.has(keyOf(collector.source, subject));
  return adds(against, { entities }) || adds(recoveries, { entities }) || adds(recoveries, { entities: [] });
}
