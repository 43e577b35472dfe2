/** Lazaret's side of one node: the pure core, fed with their events at the times that they came. */
import { activeSilences, silences, type Controls } from '../../core/controls.js';
import { scopeOf, type DrainScope } from '../../core/drain/progress.js';
import { isRecordOnly, type HealthEvent } from '../../core/event.js';
import { applyRules, NO_FINDINGS, type Counted, type Findings } from '../../core/faults/findings.js';
import { dismiss, fold, raiseFloor } from '../../core/faults/fold.js';
import { checkOf } from '../../core/faults/matching.js';
import { variantsOf } from '../../core/faults/variants.js';
import type { Node } from '../../core/kubernetes.js';
import { emptyLedger, withEpisode, type Episode, type Fault, type Ledger } from '../../core/ledger.js';
import { optOutOf } from '../../core/managed.js';
import type { Policy, RuleSet } from '../../core/policy.js';
import { clearByRepair } from '../../core/repair/aftermath.js';
import { withRequest } from '../../core/repair/episode-requests.js';
import { intend } from '../../core/repair/intent.js';
import { chooseRepair, type RepairChoice } from '../../core/repair/ladder.js';
import { finish, type RequestPlan } from '../../core/repair/request.js';
import type { OpenSituation } from '../../core/situation.js';
import { applyOverrides } from '../../core/sources/overrides.js';
import { latest, NEVER, nextStamp, stampAt } from '../../core/stamp.js';
import type { Report } from './report.js';
import type { Reported } from './their-quarantine.js';

const IDLE_CLEARS = 1000;

export class Shadow {
  ledger: Ledger;
  findings: Findings = NO_FINDINGS;
  /** Whether the node would be marked. */
  holds = false;
  /** Whether a drain would have begun since it was marked. */
  hasDrained = false;
  now = 0;
  /** The faults that a repair has cleared, by `clearedBy`. */
  readonly repaired = new Set<string>();
  /** The same events, each stamped with its arrival. What differs between the two ledgers is due to order alone. */
  private asArrived: Ledger;
  private lastArrival = NEVER;
  private readonly origins = new Map<string, Reported>();
  /** Healthy events that came while there was no fault. Most are such, and folding them together is far quicker. */
  private idleClears: HealthEvent[] = [];
  private episodes = 0;

  constructor(
    private readonly machine: { node: Node },
    readonly policy: Policy,
    private readonly controls: Controls,
  ) {
    const { name, uid, creationTimestamp } = machine.node.metadata;
    const born = stampAt(Date.parse(creationTimestamp));
    this.asArrived = emptyLedger(name);
    this.ledger = raiseFloor({ ...this.asArrived, machine: { uid, seenAt: born } }, born);
  }

  get node(): Node {
    return this.machine.node;
  }

  get isOptedOut(): boolean {
    return optOutOf(this.node, this.policy) !== undefined;
  }

  /** Whether it would count on some Node. */
  mayCount(event: HealthEvent): boolean {
    const isSuspect = (ruleSet: RuleSet): boolean => ruleSet.evaluate(event, undefined).result !== 'no-match';
    return (
      !isRecordOnly(event) && (!!event.quarantineOverrides?.force || this.policy.quarantine.ruleSets.some(isSuspect))
    );
  }

  overridden(report: Report): Report {
    const event = report.event && applyOverrides(report.event, this.node, this.policy.overrides).event;
    return event === report.event ? report : { ...report, event, sent: report.event };
  }

  ruleSetsFor(event: HealthEvent): RuleSet[] {
    return this.policy.quarantine.ruleSets.filter((ruleSet) => ruleSet.evaluate(event, this.node).result === 'match');
  }

  isSilenced(event: HealthEvent): boolean {
    return activeSilences(this.controlsNow(), this.now).some((one) => silences(one, event, this.node.metadata.labels));
  }

  /** Returns whether the event can have changed the faults. */
  take(event: HealthEvent, origin?: Reported): boolean {
    const check = checkOf(event);
    const isKnown = [this.ledger, this.asArrived].some(({ faults }) => faults.some((fault) => fault.check === check));
    if (!isKnown && event.isHealthy && this.idleClears.push(event) < IDLE_CLEARS) return false;
    if (!isKnown && !event.isHealthy && !this.mayCount(event)) return false;
    const { serialEntityTypes } = this.policy.quarantine;
    const { sentAs, receivedAt = NEVER, ...sent } = event;
    this.lastArrival = latest([receivedAt, this.lastArrival && nextStamp(this.lastArrival)]);
    const arrived = { ...sent, receivedAt, generatedTimestamp: this.lastArrival };
    this.ledger = fold(this.ledger, [...this.idleClears.splice(0), event], serialEntityTypes);
    this.asArrived = fold(this.asArrived, [arrived], serialEntityTypes);
    if (origin) this.origins.set(origin.id, origin);
    this.forgetOrigins();
    return true;
  }

  /** Drops the faults that `isOver` picks, until they are reported again. */
  dismiss(isOver: (fault: Fault) => boolean): void {
    this.ledger = dismiss(this.ledger, this.ledger.faults.filter(isOver));
    this.asArrived = dismiss(this.asArrived, this.asArrived.faults.filter(isOver));
  }

  /** For when the last repair has succeeded. */
  clearByRepair(): void {
    const left = clearByRepair(this.ledger, this.node, this.findings, this.policy).faults;
    const over = this.ledger.faults.filter((fault) => !left.some(({ id }) => id === fault.id)).map(({ id }) => id);
    for (const id of over) this.repaired.add(id);
    this.dismiss(({ id }) => over.includes(id));
  }

  /** Applies the rules. An opted-out node stays as it is. */
  look(now: number): void {
    this.now = now;
    this.findings = applyRules(this.ledger, this.node, this.policy, this.controlsNow(), now);
    const { counting, pending, streaks } = this.findings;
    if (!this.isOptedOut) this.holds = counting.length > 0;
    const isOpen = this.holds || counting.length > 0 || pending !== undefined;
    const episode = isOpen ? (this.ledger.episode ?? this.newEpisode()) : undefined;
    this.ledger = withEpisode({ ...this.ledger, episode }, { streaks });
    this.hasDrained = this.holds && (this.hasDrained || this.drainScope() !== undefined);
  }

  /** What would count now, had each event been stamped as it arrived. */
  inArrivalOrder(): { faults: Fault[]; counting: Counted[] } {
    const { counting } = applyRules(this.asArrived, this.node, this.policy, this.controlsNow(), this.now);
    return { faults: this.asArrived.faults, counting };
  }

  idsOfFaultsIn(event: HealthEvent): string[] {
    return fold(emptyLedger(event.nodeName), [event], []).faults.map(({ id }) => id);
  }

  /** The report that makes the fault count. */
  originOf({ fault, ruleSets, forced }: Counted): Reported | undefined {
    const matches = ({ event }: { event: HealthEvent }): boolean =>
      forced || ruleSets.some((ruleSet) => ruleSet.evaluate(event, this.node).result === 'match');
    return this.origins.get(variantsOf(fault).find(matches)?.event.id ?? '');
  }

  originsOf(fault: Fault): Reported[] {
    return variantsOf(fault).flatMap(({ event }) => this.origins.get(event.id) ?? []);
  }

  repairChoice(): RepairChoice {
    const faults = this.findings.cordoning.map(({ fault }) => fault);
    return chooseRepair(faults, this.ledger, this.policy, this.now, this.node);
  }

  /** What would have to leave the node now, if anything. */
  drainScope(): DrainScope | undefined {
    const faults = this.findings.cordoning.map(({ fault }) => fault);
    if (faults.length === 0 || this.isOptedOut || !this.policy.drain.enabled) return undefined;
    const { plan, served, unrepairable } = this.repairChoice();
    const scope =
      plan && this.policy.remediation.enabled
        ? scopeOf(plan.effect, served, unrepairable)
        : scopeOf(undefined, [], faults);
    return scope.skip ? undefined : scope;
  }

  /** Counts the repair as made, and as having taken effect at once. */
  attempt(plan: RequestPlan): void {
    const request = intend(this.situation(), plan, { namespace: '', pods: [] }, this.now);
    this.ledger = withRequest(
      this.ledger,
      finish({ ...request, effectAt: this.now }, 'succeeded', undefined, this.now),
    );
  }

  situation(): OpenSituation {
    const { ledger, node, policy, findings, now } = this;
    const [controls, episode] = [this.controlsNow(), ledger.episode ?? this.newEpisode()];
    return { ledger, node, policy, controls, findings, now, episode, breaker: { permits: [] }, record: undefined };
  }

  private newEpisode(): Episode {
    const [number, machineUid] = [++this.episodes, this.node.metadata.uid];
    return {
      number,
      machineUid,
      openedAt: this.now,
      streaks: [],
      rounds: { quarantine: 0, disrupt: 0 },
      gpusBefore: 0,
    };
  }

  private controlsNow(): Controls {
    return { pauses: [], silences: this.controls.silences.filter(({ at }) => at <= this.now) };
  }

  private forgetOrigins(): void {
    const variants = [...this.ledger.faults, ...this.asArrived.faults].flatMap(variantsOf);
    const needed = new Set(variants.map(({ event }) => event.id));
    for (const id of this.origins.keys()) if (!needed.has(id)) this.origins.delete(id);
  }
}
