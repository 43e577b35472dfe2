/** Plays one machine's events to both sides, in the order in which they were stored, and notes where they part. */
import type { Node, Pod } from '../../core/kubernetes.js';
import type { Fault } from '../../core/ledger.js';
import { isHeldByNvsentinel } from '../../core/marks/nvsentinel.js';
import type { Admission } from './breaker.js';
import type { Setting, TheirRequest } from './difference.js';
import { judgeOurDrain, judgePods, judgeTheirDrain } from './drains.js';
import { whyOnlyOurs, whyOnlyTheirs } from './fault-causes.js';
import { Machine, withoutNodeRules } from './machine.js';
import { judgeLostCordon, judgeMarks, marksEarnedBy } from './marks.js';
import { Notes } from './notes.js';
import type { OptOutChange } from './opt-out-log.js';
import { judgeLateRepair, judgeNextRung, judgeOurRepair, judgeTheirRepair } from './repairs.js';
import { gpusToReset, subjectOf, wasDrainedFor, type Report } from './report.js';
import { Shadow } from './shadow.js';
import type { Sides } from './sides.js';
import { TheirQuarantine, type Reported } from './their-quarantine.js';
import { Timers } from './timers.js';

export class Replay {
  readonly notes: Notes;
  readonly admissions: Admission[] = [];
  /** The events of the period that could not be judged. */
  readonly unjudged = { goneNode: 0, expiredBeginning: 0 };
  private readonly machine: Machine;
  private readonly shadow: Shadow;
  private readonly timers = new Timers();
  private theirs?: TheirQuarantine;
  private lastTaken?: Report;

  /** Without a Node, only what NVSentinel acted on is judged, since nothing else shows that there was one at the time. */
  constructor(
    private readonly name: string,
    private readonly node: Node | undefined,
    optOuts: OptOutChange[],
    private readonly setting: Setting,
  ) {
    const { policy, controls, since } = setting;
    this.machine = new Machine(name, node, optOuts, policy);
    this.shadow = new Shadow(this.machine, node ? policy : withoutNodeRules(policy), controls);
    this.notes = new Notes(name, since);
    this.awaitLabelChange();
    for (const { id, at, until } of controls.silences) {
      this.timers.set(`silence ${id}`, at);
      this.timers.set(`end of silence ${id}`, until);
    }
  }

  /** Whether the pods on the node can show a difference. */
  get needsPods(): boolean {
    return (this.sides()?.theirs.drains.size ?? 0) > 0;
  }

  get isHeldByEither(): boolean {
    return this.theirs !== undefined || this.shadow.holds;
  }

  take(stored: Report): void {
    const { shadow, setting, notes } = this;
    this.passTime(stored.at);
    const report = shadow.overridden(stored);
    const { status, at, event } = report;
    if (!status && !this.node) {
      if (event && !event.isHealthy && shadow.mayCount(event)) this.unjudged.goneNode++;
      return;
    }
    if (this.showsEnd(report)) this.cancel(at);
    if (status && !this.theirs) {
      this.theirs = new TheirQuarantine(report, this.lastTaken);
      notes.startAfresh();
    }
    if (status && at >= setting.since && this.theirs?.isTruncated) this.unjudged.expiredBeginning++;

    const fault = report.isHealthy ? undefined : this.takeFault(report);
    if (!fault) this.theirs?.noteHealthy(report, setting);
    const mattersToUs = event !== undefined && shadow.take(event, fault);
    if (status) this.followStatus(report);
    if (!status && !mattersToUs) return;

    this.judge(at, report);
    const sides = this.sides();
    if (sides && fault && wasDrainedFor(fault)) notes.once(at, judgeTheirDrain(fault, sides));
    if (sides?.theirs.first === report) notes.add(at, judgeLostCordon(sides));
  }

  /** Plays on past the last event. `isCurrent` if no event has changed the Node since. */
  end(until: number, isCurrent: boolean): void {
    this.passTime(until);
    // They leave no word when a Node goes, or when their annotations are removed by hand.
    const hasLetGo = !this.node || (isCurrent && !isHeldByNvsentinel(this.node));
    if (this.theirs && (hasLetGo || this.theirs.isCancelled)) this.cancel(until);
    if (isCurrent) this.machine.catchUp();
    this.judge(until);
    if (!this.node) this.notes.agree();
  }

  /** After `end`, for a node that is current. */
  lookAtCluster(pods: Pod[], ownNamespace: string): void {
    const { node, lastTaken, notes } = this;
    if (!node || !lastTaken || lastTaken.at < this.setting.since) return;
    const sides = this.sides();
    if (sides) {
      notes.standing(judgeMarks(node, sides));
      notes.standing(judgePods(pods, ownNamespace, sides));
    } else if (!this.isHeldByEither && isHeldByNvsentinel(node) && lastTaken.status === 'UnQuarantined') {
      // The Node belies their store.
      notes.standing({ decision: 'release', nvsentinel: 'keep', lazaret: 'release', about: lastTaken, findings: [] });
    }
  }

  /** Drains and repairs are compared only while both hold the node. Otherwise that is the difference. */
  private sides(): Sides | undefined {
    const { theirs, shadow, setting } = this;
    return theirs && shadow.holds && !theirs.isTruncated ? { theirs, shadow, setting } : undefined;
  }

  private takeFault(report: Report): Reported {
    const { machine, shadow, theirs } = this;
    const { event, status, at } = report;
    const meetsRules = event && !event.quarantineOverrides?.force && shadow.mayCount(event);
    if (meetsRules && machine.changeIfShown(at, status !== undefined)) this.awaitLabelChange();
    const isStuck = theirs?.isStuck(report, this.setting) ?? false;
    const fault: Reported = {
      ...report,
      drain: isStuck ? 'Failed' : report.drain,
      lacksGpu: isStuck || gpusToReset(report)?.length === 0,
      wasOptedOut: machine.isOptedOutForThem,
      unnamed: new Set(report.keys.entities),
    };
    if (!status || !theirs) return fault;

    const request = this.setting.requests.get(report.id);
    const requestedAt = theirs.requestTime(fault, request);
    theirs.add(fault, request, marksEarnedBy(fault, shadow));
    if ((theirs.drainEndsAt ?? 0) >= at) this.timers.set('drain', theirs.drainEndsAt ?? at);
    if (requestedAt)
      this.timers.set(`request ${fault.id}`, requestedAt, () => this.takeRequest(fault, request, theirs));
    return fault;
  }

  private followStatus(report: Report): void {
    const { theirs } = this;
    const { status, at, remediatedAt } = report;
    this.lastTaken = report;
    if (status === 'UnQuarantined') {
      this.theirs = undefined;
      // What came before the period is taken as they had it.
      if (at < this.setting.since) this.shadow.dismiss(() => true);
    } else if (status === 'Cancelled' && theirs) {
      theirs.isCancelled = true;
      theirs.cancelledAt = remediatedAt;
      if (remediatedAt)
        this.timers.set('cancel', remediatedAt, () => this.theirs === theirs && this.cancel(remediatedAt));
    }
  }

  /** Their store does not always say when a person took the node back, but later events show that it has happened. */
  private showsEnd(report: Report): boolean {
    const { theirs } = this;
    const { status, event } = report;
    if (status === 'Quarantined') return theirs !== undefined;
    if (!theirs?.isCancelled || status === 'Cancelled') return false;
    if (status || theirs.cancelledAt) return status !== undefined;
    return report.isHealthy ? theirs.isTouchedBy(report) : event !== undefined && this.shadow.mayCount(event);
  }

  /**
   * A person who takes a node back dismisses its faults, in either system. Where their store does not say when that was,
   * it may have been right after their last status.
   */
  private cancel(at: number): void {
    const { shadow } = this;
    const heldUntil = this.theirs?.cancelledAt ?? this.lastTaken?.at ?? at;
    const marked = shadow.holds ? shadow.findings.counting.map(({ fault }) => fault.id) : [];
    const wasOnNode = (fault: Fault): boolean =>
      shadow.originsOf(fault).some((origin) => origin.status ?? (marked.includes(fault.id) && origin.at <= heldUntil));
    this.theirs = undefined;
    this.notes.retractKeeping(heldUntil);
    shadow.dismiss(wasOnNode);
    shadow.holds = false;
    this.notes.agree();
    this.judge(at);
  }

  private takeRequest(fault: Reported, request: TheirRequest | undefined, theirs: TheirQuarantine): void {
    const { shadow, notes, timers } = this;
    const sides = this.sides();
    if (sides?.theirs !== theirs) {
      if (request && this.theirs !== theirs) notes.add(shadow.now, judgeLateRepair(fault, request, theirs, shadow));
      return;
    }
    notes.add(shadow.now, judgeTheirRepair(fault, request, sides));
    timers.drop('next rung');
    if (!this.node || request?.finishedAt === undefined) return;
    const { remediation, recovery } = shadow.policy;
    if (!request.hasFailed) timers.set('repaired', request.finishedAt, () => shadow.clearByRepair());
    timers.set('next rung', request.finishedAt + (request.hasFailed ? remediation.backoff : recovery.timeout), () => {
      if (this.sides()?.theirs === theirs) notes.add(shadow.now, judgeNextRung(sides));
    });
  }

  private awaitLabelChange(): void {
    this.timers.set('labels', this.machine.nextChangeAt, () => {
      this.machine.change();
      this.awaitLabelChange();
    });
  }

  private passTime(to: number): void {
    for (let timer = this.timers.takeDue(to); timer; timer = this.timers.takeDue(to)) {
      this.shadow.now = Math.max(timer.at, this.shadow.now);
      timer.run?.();
      this.judge(timer.at);
    }
  }

  private judge(time: number, report?: Report): void {
    const { shadow, theirs, setting, notes } = this;
    const [at, heldBefore] = [Math.max(time, shadow.now), shadow.holds];
    shadow.look(at);
    const { counting, pending } = shadow.findings;
    if (pending) this.timers.set('rule set', pending.until);
    const origin = (): Report | undefined => counting[0] && shadow.originOf(counting[0]);
    if (shadow.holds && !heldBefore && at >= setting.since && !counting.some(({ forced }) => forced)) {
      this.admissions.push({ node: this.name, at, ...subjectOf(origin()), isTheirsToo: theirs !== undefined });
    }

    if (theirs && !shadow.holds && !theirs.isTruncated) {
      const faults = [...theirs.faults.values()];
      const findings = faults.map((fault) => whyOnlyTheirs(fault, shadow));
      notes.part(at, 'nvsentinel', faults.at(-1) ?? report, findings, report);
    } else if (!theirs && shadow.holds) {
      const findings = shadow.isOptedOut
        ? ['opt-out' as const]
        : counting.map((one) => whyOnlyOurs(one, shadow, setting));
      notes.part(at, 'lazaret', origin() ?? report, findings, report);
    } else {
      notes.agree(shadow.holds);
    }
    const sides = this.sides();
    if (!sides) return;
    notes.once(at, judgeOurDrain(sides));
    notes.add(at, judgeOurRepair(sides));
  }
}
