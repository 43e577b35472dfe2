/** Replays nodes a few at a time, so that memory follows the number of nodes and not that of events. */
import type { Config } from '../../config/schema.js';
import { describeFault } from '../../core/faults/describe.js';
import { applyRules } from '../../core/faults/findings.js';
import type { Node } from '../../core/kubernetes.js';
import { lastSeen } from '../../core/ledger.js';
import { optOutOf } from '../../core/managed.js';
import { isHeldByNvsentinel } from '../../core/marks/nvsentinel.js';
import { millisecondsOf } from '../../core/stamp.js';
import { findTrips, type Admission } from './breaker.js';
import type { Difference, Setting } from './difference.js';
import type { OptOutChange } from './opt-out-log.js';
import { Replay } from './replay.js';
import type { Report } from './report.js';
import type { Sources } from './sources.js';
import type { Tally } from './tally.js';
import { unmarked } from './their-marks.js';

/** The events of one name, which may have been that of several machines. */
interface Timeline {
  present?: { node: Node; bornAt: number; replay: Replay };
  gone: Replay;
  events: number;
  /** Its first event that is still in flight, else the present. */
  endsAt: number;
  /** Whether no such event can have changed the Node. */
  isCurrent: boolean;
}

export class FleetReplay {
  nodes = 0;
  events = 0;
  readonly unjudged = { inFlight: 0, goneNode: 0, expiredBeginning: 0 };
  private readonly admissions: Admission[] = [];
  /** Quarantines that their tripped breaker keeps them from. Ours may have done the same. */
  private readonly halted: Difference[] = [];

  constructor(
    private readonly sources: Sources,
    private readonly config: Config,
    private readonly setting: Setting,
    private readonly fleet: ReadonlyMap<string, Node>,
    private readonly faulty: ReadonlySet<string>,
    readonly tally: Tally,
  ) {}

  async judge(names: string[]): Promise<void> {
    const { sources, setting } = this;
    const [optOuts, handedBack] = await Promise.all([sources.optOuts.changesOf(names), sources.handedBackAt(names)]);
    const timelines = new Map(names.map((name) => [name, this.timelineOf(name, optOuts.get(name) ?? [])]));
    for await (const [name, report] of sources.records.reportsOf(names, setting.since)) {
      const timeline = timelines.get(name);
      // Until then the node was Lazaret's.
      if (timeline && report.at > (handedBack.get(name) ?? 0)) this.take(report, timeline);
    }
    for (const timeline of timelines.values()) await this.conclude(timeline);
  }

  finish(): Tally {
    const { differences, lastAt = Infinity } = findTrips(this.admissions, this.fleet, this.setting);
    const trippedAt = lastAt >= (this.setting.haltedAfter ?? 0) ? lastAt : Infinity;
    this.tally.add([...differences, ...this.halted.filter(({ at }) => at < trippedAt)]);
    return this.tally;
  }

  private timelineOf(name: string, optOuts: OptOutChange[]): Timeline {
    const node = this.fleet.get(name);
    const replayOn = (machine?: Node): Replay => new Replay(name, machine, optOuts, this.setting);
    const present = node && { node, bornAt: Date.parse(node.metadata.creationTimestamp), replay: replayOn(node) };
    return { present, gone: replayOn(), events: 0, endsAt: this.setting.now, isCurrent: true };
  }

  private take(report: Report, timeline: Timeline): void {
    const { present, gone } = timeline;
    if (report.at <= this.setting.until) {
      timeline.events += Number(report.at >= this.setting.since);
      (present && report.at >= present.bornAt ? present.replay : gone).take(report);
      return;
    }
    this.unjudged.inFlight++;
    timeline.endsAt = Math.min(timeline.endsAt, report.at);
    timeline.isCurrent &&= !report.status && report.isHealthy;
  }

  private async conclude({ present, gone, events, endsAt, isCurrent }: Timeline): Promise<void> {
    this.nodes += Number(events > 0);
    this.events += events;
    gone.end(endsAt, isCurrent);
    this.collect(gone);
    if (!present) return;
    const { node, replay } = present;
    const { name } = node.metadata;
    replay.end(endsAt, isCurrent);
    if (isCurrent) {
      const pods = replay.needsPods ? await this.sources.podsOn(name) : [];
      replay.lookAtCluster(pods, this.config.kubernetes.namespace ?? '');
      if (this.faulty.has(name) && !replay.isHeldByEither) await this.judgeOtherSources(node);
    }
    this.collect(replay);
  }

  private collect({ notes, admissions, unjudged }: Replay): void {
    const differences = notes.list();
    const isHalted = ({ lazaret, causes, stands }: Difference): boolean =>
      stands && lazaret === 'quarantine' && causes.join() === 'breaker';
    this.halted.push(...differences.filter(isHalted));
    this.tally.add(differences.filter((difference) => !isHalted(difference)));
    for (const admission of admissions) this.admissions.push(admission);
    this.unjudged.goneNode += unjudged.goneNode;
    this.unjudged.expiredBeginning += unjudged.expiredBeginning;
  }

  /** Faults that are not in their store show only in the running shadow's ledger, and only while they last. */
  private async judgeOtherSources(node: Node): Promise<void> {
    const { policy, controls, since, settledAt } = this.setting;
    const { name } = node.metadata;
    if (isHeldByNvsentinel(node) || optOutOf(node, policy)) return;
    const { counting } = applyRules(await this.sources.ledgerOf(name), unmarked(node), policy, controls, settledAt);
    const other = counting
      .map(({ fault }) => ({ event: fault.event, at: millisecondsOf(lastSeen(fault)) }))
      .find(({ event, at }) => !event.inTheirStore && at >= since && at <= settledAt);
    if (!other) return;
    const sides = { nvsentinel: 'no quarantine', lazaret: 'quarantine' };
    const about = { fault: describeFault(other.event), eventId: '' };
    this.tally.add([
      { node: name, at: other.at, decision: 'quarantine', ...sides, ...about, stands: true, causes: ['other-source'] },
    ]);
  }
}
