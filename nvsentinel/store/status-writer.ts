import { Long, ObjectId, type Collection, type Filter } from 'mongodb';
import { applyRules } from '../../core/faults/findings.js';
import { firstSeen, type Fault, type Ledger } from '../../core/ledger.js';
import { recordOn, withoutMarks } from '../../core/marks/record.js';
import type { Policy } from '../../core/policy.js';
import { episodeRequests } from '../../core/repair/episode-requests.js';
import { isAttempt } from '../../core/repair/request.js';
import { reasonToStandAside } from '../../core/steps/stand-aside.js';
import { compareText } from '../../core/text.js';
import type { Kube } from '../../platform/kube/api.js';
import { readSnapshot } from '../../platform/snapshot.js';
import { QUARANTINED } from '../../platform/store/ledgers.js';
import type { Store } from '../../platform/store/store.js';
import { failureLog } from '../../platform/telemetry/failure-log.js';
import { Sessions, type Session } from './bookkeeping.js';
import { QUARANTINE_STATUS, type TheirEvent } from './their-store.js';

const UNDECIDED = { [QUARANTINE_STATUS]: { $in: [null, '', 'NotStarted'] } };
const OPEN = { [QUARANTINE_STATUS]: { $in: ['Quarantined', 'AlreadyQuarantined'] } };
const MAX_SESSION_EVENTS = 5000;
/** A Node can change while its ledger does not. */
const LOOK_AGAIN_MS = 60_000;

/** Writes `healtheventstatus` as their fault-quarantine would, which sets their drainer and remediation going. */
export class StatusWriter {
  private readonly sessions: Sessions;
  private readonly written = new Map<string, { revision?: number; at: number }>();
  private readonly report = failureLog('NVSentinel status');

  constructor(
    private readonly events: Collection<TheirEvent>,
    private readonly store: Store,
    private readonly kube: Kube,
    private readonly policy: () => Policy,
  ) {
    this.sessions = new Sessions(store.db);
  }

  /** Brings every node up to date whose ledger has changed, for as long as `mayWrite`. */
  async work(mayWrite: () => boolean): Promise<void> {
    const open = await this.store.ledgers.documents.find(QUARANTINED, { projection: { revision: 1 } }).toArray();
    const revisions = new Map(open.map(({ _id, revision }) => [_id, revision]));
    const nodes = new Set([...(await this.sessions.nodes()), ...revisions.keys()]);
    for (const [node, { at }] of this.written) if (Date.now() - at > LOOK_AGAIN_MS) this.written.delete(node);

    for (const node of nodes) {
      const revision = revisions.get(node);
      const known = this.written.get(node);
      if ((known && known.revision === revision) || !mayWrite()) continue;
      await this.update(node).then(() => this.written.set(node, { revision, at: Date.now() }), this.report);
    }
  }

  private async update(name: string): Promise<void> {
    const [{ snapshot }, stored] = await Promise.all([
      readSnapshot({ store: this.store, kube: this.kube, node: name }, this.policy()),
      this.sessions.read(name),
    ]);
    const { ledger, node, policy, controls, now } = snapshot;
    if (node && reasonToStandAside(node, policy)) return;
    const episode = node?.spec.unschedulable && recordOn(node)?.cordon && !ledger.episode?.ending && ledger.episode;
    const goesOn = episode && stored?.episode === episode.number;
    if (stored && !goesOn) await this.endSession(stored, ledger);
    // A hold means no repair, and their modules would start one.
    if (!episode || ledger.hold) return;

    const faults = applyRules(ledger, withoutMarks(node), policy, controls, now)
      .cordoning.map(({ fault }) => fault)
      .filter(({ event }) => /^[0-9a-f]{24}$/.test(event.id))
      .sort((a, b) => compareText(firstSeen(a), firstSeen(b)));
    if (faults.length === 0) return;
    const eventIds = [...new Set([...(goesOn ? stored.eventIds : []), ...faults.map(({ event }) => event.id)])];
    eventIds.splice(1, eventIds.length - MAX_SESSION_EVENTS);
    // The debt is noted first, so that no crash leaves their drainer at work on a node that we have released.
    await this.sessions.save(name, episode.number, eventIds);
    for (const fault of faults) {
      await this.markQuarantined(fault.event.id, fault.event.id === eventIds[0] ? 'Quarantined' : 'AlreadyQuarantined');
      await this.markRepaired(fault, ledger);
    }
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
    if (!repair) return;
    const status = {
      'healtheventstatus.userpodsevictionstatus': { status: 'Succeeded', message: '' },
      'healtheventstatus.drainfinishtimestamp': timestamp(repair.createdAt),
      'healtheventstatus.faultremediated': { value: true },
      'healtheventstatus.lastremediationtimestamp': timestamp(repair.createdAt),
    };
    // A report that came after the repair was not what it was for.
    const unrepaired = { createdAt: { $lte: new Date(repair.createdAt) }, 'healtheventstatus.faultremediated': null };
    await this.events.updateOne({ _id: new ObjectId(event.id), ...unrepaired }, { $set: status });
  }

  /** A recovery is written on the healthy event. Any other end cancels the faults' events. */
  private async endSession(session: Session, { episode, lastEpisode }: Ledger): Promise<void> {
    const ours = { _id: { $in: session.eventIds.map((id) => new ObjectId(id)) } };
    const isLatest = episode?.number === session.episode;
    const released = isLatest ? !episode.ending && !episode.waived : lastEpisode?.outcome === 'released';
    const recovery = released ? await this.recoveryFrom(session._id, ours) : undefined;
    if (recovery) await this.events.updateOne({ _id: recovery }, { $set: { [QUARANTINE_STATUS]: 'UnQuarantined' } });
    else await this.events.updateMany({ ...ours, ...OPEN }, { $set: { [QUARANTINE_STATUS]: 'Cancelled' } });
    await this.sessions.remove(session._id);
  }

  private async recoveryFrom(node: string, faults: Filter<TheirEvent>): Promise<ObjectId | undefined> {
    const newestFirst = { sort: { createdAt: -1 } } as const;
    const lastFault = await this.events.findOne(faults, newestFirst);
    const healthy = {
      createdAt: { $gte: lastFault?.createdAt },
      'healthevent.nodename': node,
      'healthevent.ishealthy': true,
      'healthevent.checkname': { $in: await this.events.distinct('healthevent.checkname', faults) },
    };
    return lastFault ? (await this.events.findOne(healthy, newestFirst))?._id : undefined;
  }
}

function timestamp(milliseconds: number): { seconds: Long; nanos: number } {
  return { seconds: Long.fromNumber(Math.floor(milliseconds / 1000)), nanos: (milliseconds % 1000) * 1_000_000 };
}
