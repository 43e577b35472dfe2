/** A node's fault reports in NVSentinel's store, with how far their modules have got with each. */
import { Long, ObjectId, type Collection, type Filter } from 'mongodb';
import { toWire, type HealthEvent } from '../../core/event.js';
import type { Fault } from '../../core/ledger.js';
import { earliest, splitStamp, stampAt } from '../../core/stamp.js';
import { eventIn, QUARANTINE_STATUS, type TheirEvent } from './their-store.js';

export interface TheirReport {
  id: string;
  createdAt: number;
  event: HealthEvent;
  /** `open` while their drainer and remediation may act on it. `withdrawn` is cancelled by us. */
  quarantine: 'undecided' | 'open' | 'withdrawn' | 'ended';
  /** Their drainer's status, which is empty until it has taken the report up. */
  drain: string;
  /** Whether their remediation is done with it. */
  isSettled: boolean;
  repairedAt?: number;
}

export const UNDECIDED_STATUSES = [null, '', 'NotStarted'];
export const OPEN_STATUSES = ['Quarantined', 'AlreadyQuarantined'];
/** A node that repeats its fault without pause has more. The newest stand for them. */
const MAX_REPORTS = 1000;

export class TheirReports {
  constructor(private readonly documents: Collection<TheirEvent>) {}

  /** Those that may be about these faults, and those with these IDs. Oldest first. */
  async about(node: string, faults: Fault[], ids: string[] = []): Promise<TheirReport[]> {
    const alike = faults.map(({ event: { checkName, errorCode } }) => ({
      'healthevent.checkname': checkName,
      ...(errorCode.length > 0 && { 'healthevent.errorcode': { $in: errorCode } }),
    }));
    const found = await Promise.all([
      alike.length > 0 ? this.find(node, { $or: alike }) : [],
      this.find(node, { _id: { $in: ids.map((id) => new ObjectId(id)) } }),
    ]);
    const byId = new Map(found.flat().map((report) => [report.id, report]));
    return [...byId.values()].sort((a, b) => a.createdAt - b.createdAt || a.id.localeCompare(b.id));
  }

  /** Those on which their modules may act, since they last released the node. */
  async ofPresentQuarantine(node: string): Promise<TheirReport[]> {
    const ended = { 'healthevent.nodename': node, [QUARANTINE_STATUS]: { $in: ['UnQuarantined', 'Cancelled'] } };
    const last = await this.documents.findOne(ended, { sort: { createdAt: -1 } });
    const since = last?.createdAt ?? new Date(0);
    return this.find(node, { createdAt: { $gte: since }, [QUARANTINE_STATUS]: { $in: OPEN_STATUSES } });
  }

  /** Their modules compare times with each other's, so an operator's clock must not date a report. */
  async now(): Promise<Date> {
    const { localTime } = await this.documents.db.command({ hello: 1 });
    return localTime as Date;
  }

  /** Adds an event as their connector would. Their monitors do not report a fault twice, so only this makes them act. */
  async passOn(event: HealthEvent, createdAt: Date): Promise<void> {
    const { idempotencyKey: _isUniqueThere, ...metadata } = event.metadata;
    const { seconds, nanos } = splitStamp(event.generatedTimestamp);
    const healthevent = {
      ...inLowerCase(toWire({ ...event, id: '' })),
      entitiesimpacted: event.entitiesImpacted.map(inLowerCase),
      metadata: new Map(Object.entries(metadata)),
      generatedtimestamp: { seconds: Long.fromNumber(seconds), nanos },
    };
    const healtheventstatus = { nodequarantined: '', userpodsevictionstatus: { status: '', message: '' } };
    const document = { _id: new ObjectId(), createdAt, healthevent, healtheventstatus, lazaret: { passedOn: true } };
    await this.documents.insertOne(document);
  }

  private async find(node: string, filter: Filter<TheirEvent>): Promise<TheirReport[]> {
    const faultsOfNode = { 'healthevent.nodename': node, 'healthevent.ishealthy': { $ne: true }, ...filter };
    const documents = await this.documents
      .find(faultsOfNode, { sort: { createdAt: -1 }, limit: MAX_REPORTS })
      .toArray();
    return documents.flatMap((document) => {
      try {
        return reportIn(document);
      } catch {
        // The follower has logged it.
        return [];
      }
    });
  }
}

function reportIn(document: TheirEvent): TheirReport {
  const { _id, createdAt = _id.getTimestamp(), healtheventstatus: status = {}, lazaret } = document;
  const event = eventIn(document);
  const arrival = stampAt(createdAt.getTime());
  const state = status.nodequarantined ?? '';
  const closed = lazaret?.cancelled ? 'withdrawn' : 'ended';
  const repaired = status.lastremediationtimestamp;
  return {
    id: String(_id),
    createdAt: createdAt.getTime(),
    event: { ...event, generatedTimestamp: earliest([event.generatedTimestamp ?? arrival, arrival]) },
    quarantine: UNDECIDED_STATUSES.includes(state) ? 'undecided' : OPEN_STATUSES.includes(state) ? 'open' : closed,
    drain: (status.userpodsevictionstatus?.status ?? '').replace('NotStarted', ''),
    isSettled: (status.faultremediated ?? undefined) !== undefined,
    repairedAt: repaired ? Number(repaired.seconds) * 1000 + (repaired.nanos ?? 0) / 1e6 : undefined,
  };
}

function inLowerCase(fields: object): Record<string, unknown> {
  return Object.fromEntries(Object.entries(fields).map(([key, value]) => [key.toLowerCase(), value]));
}
