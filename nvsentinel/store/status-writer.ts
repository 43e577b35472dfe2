import { Long, ObjectId, type Collection, type Filter } from 'mongodb';
import type { Node } from '../../core/kubernetes.js';
import type { Fault, Ledger } from '../../core/ledger.js';
import { isManaged } from '../../core/managed.js';
import { isHeldByNvsentinel } from '../../core/marks/nvsentinel.js';
import { recordOn } from '../../core/marks/record.js';
import type { Policy } from '../../core/policy.js';
import { episodeRequests } from '../../core/repair/episode-requests.js';
import { isAttempt } from '../../core/repair/request.js';
import type { Snapshot } from '../../core/situation.js';
import { closedUntil } from '../../core/windows.js';
import type { Kube } from '../../platform/kube/api.js';
import { readSnapshot } from '../../platform/snapshot.js';
import { QUARANTINED } from '../../platform/store/ledgers.js';
import type { Store } from '../../platform/store/store.js';
import { failureLog } from '../../platform/telemetry/failure-log.js';
import { Sessions, type Session } from './bookkeeping.js';
import { OPEN_STATUSES, TheirReports, UNDECIDED_STATUSES } from './reports.js';
import { cordoningFaults, planStatuses } from './statuses.js';
import { QUARANTINE_STATUS, type TheirEvent } from './their-store.js';

const UNDECIDED = { [QUARANTINE_STATUS]: { $in: UNDECIDED_STATUSES } };
const OPEN = { [QUARANTINE_STATUS]: { $in: OPEN_STATUSES } };
const UNSETTLED = { 'healtheventstatus.faultremediated': null };
const REMEDIATED = { 'healtheventstatus.faultremediated': { value: true } };
const MAX_SESSION_EVENTS = 5000;
/** A Node can change while its ledger does not. */
const LOOK_AGAIN_MS = 60_000;

/** Writes `healtheventstatus` as their fault-quarantine would, which sets their drainer and remediation going. */
export class StatusWriter {
  private readonly sessions: Sessions;
  private readonly reports: TheirReports;
  private readonly written = new Map<string, { seen: string; policy: Policy; at: number }>();
  private readonly report = failureLog('NVSentinel status');

  constructor(
    private readonly events: Collection<TheirEvent>,
    private readonly store: Store,
    private readonly kube: Kube,
    private readonly policy: () => Policy,
  ) {
    this.sessions = new Sessions(store.db);
    this.reports = new TheirReports(events);
  }

  /** Brings every node up to date whose ledger or limits have changed, for as long as `mayWrite`. */
  async work(mayWrite: () => boolean): Promise<void> {
    const open = await this.store.ledgers.documents.find(QUARANTINED, { projection: { revision: 1 } }).toArray();
    const revisions = new Map(open.map(({ _id, revision }) => [_id, revision]));
    const nodes = new Set([...(await this.sessions.nodes()), ...revisions.keys()]);
    for (const [node, { at }] of this.written) if (Date.now() - at > LOOK_AGAIN_MS) this.written.delete(node);
    const policy = this.policy();
    const stops = nodes.size > 0 ? await this.stops(policy) : '';

    for (const node of nodes) {
      const seen = `${revisions.get(node)} ${stops}`;
      const known = this.written.get(node);
      if ((known?.seen === seen && known.policy === policy) || !mayWrite()) continue;
      await this.update(node, policy).then((isDone) => {
        if (isDone) this.written.set(node, { seen, policy, at: Date.now() });
      }, this.report);
    }
  }

  /** Changes whenever something that stops repairs across the fleet does. */
  private async stops({ maintenanceWindows }: Policy): Promise<string> {
    const [controls, breaker] = await Promise.all([this.store.fleet.controls(), this.store.fleet.tripOnly()]);
    const windows = maintenanceWindows.map((window) => closedUntil([{ ...window, selector: '' }], {}, Date.now()));
    return JSON.stringify([controls, breaker?.trip, windows]);
  }

  /** False if another look is needed, whatever changes. */
  private async update(name: string, policy: Policy): Promise<boolean> {
    const [{ snapshot }, stored] = await Promise.all([
      readSnapshot({ store: this.store, kube: this.kube, node: name }, policy),
      this.sessions.read(name),
    ]);
    const { ledger, node } = snapshot;
    // Until their fault-quarantine runs again, only we can tell their drainer that a node of theirs has recovered.
    if (node && isHeldByNvsentinel(node) && cordoningFaults({ ...snapshot, node }).length > 0) return true;
    const episode = node?.spec.unschedulable && recordOn(node)?.cordon && !ledger.episode?.ending && ledger.episode;
    const goesOn = episode && stored?.episode === episode.number;
    if (stored && !goesOn) await this.endSession(stored, ledger);
    if (!episode || (!goesOn && !isManaged(node, policy))) return true;
    return this.write({ ...snapshot, node }, episode.number, goesOn ? stored.eventIds : []);
  }

  private async write(snapshot: Snapshot & { node: Node }, episode: number, known: string[]): Promise<boolean> {
    const { ledger } = snapshot;
    const faults = cordoningFaults(snapshot).map(({ fault }) => fault);
    const reports = await this.reports.about(ledger.node, faults, known);
    const { session, quarantined, cancelled, settled, resumed } = planStatuses(snapshot, reports, known);
    // The debt is noted first, so that no crash leaves their drainer at work on a node that we have released.
    if (session.length > known.length)
      await this.sessions.save(ledger.node, episode, session.toSpliced(1, session.length - MAX_SESSION_EVENTS));

    await this.cancel({ ...withIds(cancelled), ...UNSETTLED });
    await this.events.updateMany({ ...withIds(settled), ...UNSETTLED }, { $set: REMEDIATED });
    for (const { id, status } of quarantined) await this.markQuarantined(id, status);
    for (const fault of faults) await this.markRepaired(fault, ledger);
    for (const event of resumed) await this.reports.passOn(event, await this.reports.now());
    return resumed.length === 0;
  }

  /** Our note comes first, so that the follower does not take the cancellation for a person's. */
  private async cancel(reports: Filter<TheirEvent>): Promise<void> {
    const { matchedCount } = await this.events.updateMany(
      { ...reports, ...OPEN },
      { $set: { 'lazaret.cancelled': true } },
    );
    if (matchedCount > 0)
      await this.events.updateMany({ ...reports, ...OPEN }, { $set: { [QUARANTINE_STATUS]: 'Cancelled' } });
  }

  /** Older releases of their drainer notice the status only in an update that sets nothing else. */
  private async markQuarantined(id: string, status: string): Promise<void> {
    const undecided = { _id: new ObjectId(id), ...UNDECIDED };
    const finished = { 'healtheventstatus.quarantinefinishtimestamp': timestamp(Date.now()) };
    await this.events.updateOne(undecided, { $set: finished });
    await this.events.updateOne(undecided, { $set: { [QUARANTINE_STATUS]: status } });
  }

  /** For their analyzer, which counts repairs. Drained but not yet repaired would be a cue for their remediation. */
  private async markRepaired({ id, event }: Fault, ledger: Ledger): Promise<void> {
    const repair = episodeRequests(ledger).findLast((request) => isAttempt(request) && request.faultIds.includes(id));
    if (!repair || !ObjectId.isValid(event.id)) return;
    const status = {
      'healtheventstatus.userpodsevictionstatus': { status: 'Succeeded', message: '' },
      'healtheventstatus.drainfinishtimestamp': timestamp(repair.createdAt),
      ...REMEDIATED,
      'healtheventstatus.lastremediationtimestamp': timestamp(repair.createdAt),
    };
    // A report that came after the repair was not what it was for.
    const unrepaired = { createdAt: { $lte: new Date(repair.createdAt) }, ...UNSETTLED };
    await this.events.updateOne({ _id: new ObjectId(event.id), ...unrepaired }, { $set: status });
  }

  /** A recovery is written on the healthy event. Any other end cancels the faults' events. */
  private async endSession(session: Session, { episode, lastEpisode }: Ledger): Promise<void> {
    const ours = withIds(session.eventIds);
    const isLatest = episode?.number === session.episode;
    const released = isLatest ? !episode.ending && !episode.waived : lastEpisode?.outcome === 'released';
    const recovery = released ? await this.recoveryFrom(session._id, ours) : undefined;
    if (recovery) await this.events.updateOne({ _id: recovery }, { $set: { [QUARANTINE_STATUS]: 'UnQuarantined' } });
    else await this.cancel(ours);
    await this.sessions.remove(session._id);
  }

  private async recoveryFrom(node: string, faults: Filter<TheirEvent>): Promise<ObjectId | undefined> {
    const newestFirst = { sort: { createdAt: -1 } } as const;
    const lastFault = await this.events.findOne(faults, newestFirst);
    const healthy = {
      createdAt: { $gte: lastFault?.createdAt },
      'healthevent.nodename': node,
      'healthevent.ishealthy': true,
      // Their drainer passes over an event that it has dealt with as a partial recovery.
      [QUARANTINE_STATUS]: { $nin: OPEN_STATUSES },
      'healthevent.checkname': { $in: await this.events.distinct('healthevent.checkname', faults) },
    };
    return lastFault ? (await this.events.findOne(healthy, newestFirst))?._id : undefined;
  }
}

function withIds(ids: string[]): Filter<TheirEvent> {
  return { _id: { $in: ids.map((id) => new ObjectId(id)) } };
}

function timestamp(milliseconds: number): { seconds: Long; nanos: number } {
  return { seconds: Long.fromNumber(Math.floor(milliseconds / 1000)), nanos: (milliseconds % 1000) * 1_000_000 };
}
