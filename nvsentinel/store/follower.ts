import { MongoServerError, type ChangeStream, type ChangeStreamDocument, type Collection } from 'mongodb';
import type { IncomingEvent } from '../../core/event.js';
import { messageOf } from '../../core/text.js';
import { failureLog } from '../../platform/telemetry/failure-log.js';
import { log } from '../../platform/telemetry/log.js';
import { metrics } from '../../platform/telemetry/metrics.js';
import type { Bookmark, Bookmarks } from './bookkeeping.js';
import { cancellationOf, eventIn, QUARANTINE_STATUS, type TheirEvent } from './their-store.js';

export type Sink = (events: IncomingEvent[]) => Promise<unknown>;

const PAGE_SIZE = 1000;
const SAVE_WHEN_IDLE_MS = 5000;
/** Further behind than this, the backlog is read newest first. */
const BEHIND_MS = 60_000;
/** `createdAt` comes from each connector's clock, and an insert may be retried long after it. */
const CATCH_UP_MARGIN_MS = 24 * 3_600_000;
/** InvalidResumeToken, ChangeStreamFatalError and ChangeStreamHistoryLost. */
const TOKEN_LOST = [260, 280, 286];

const changedStatus = { $getField: { field: QUARANTINE_STATUS, input: '$updateDescription.updatedFields' } };
const OF_INTEREST = {
  $or: [{ operationType: { $in: ['insert', 'invalidate'] } }, { $expr: { $eq: [changedStatus, 'Cancelled'] } }],
};

/** Takes in what is added to their collection. Every replica may follow, since the journal knows a repeat. */
export class Follower {
  private readonly report = failureLog('NVSentinel store');

  constructor(
    private readonly source: Collection<TheirEvent>,
    private readonly bookmarks: Bookmarks,
    private readonly sink: Sink,
  ) {}

  /** Returns once all that their collection had at the call has been taken in. */
  async readToEnd(): Promise<void> {
    const { localTime } = await this.source.db.command({ hello: 1 });
    const stop = new AbortController();
    // A busy collection is never idle.
    const onPage = (reachedAt: number): void => void (reachedAt > (localTime as Date).getTime() && stop.abort());
    while (!stop.signal.aborted) await this.follow(stop.signal, onPage);
  }

  /** Follows from the bookmark until the signal aborts or something fails. The next call takes up from there. */
  async follow(signal: AbortSignal, onPage?: (reachedAt: number) => void): Promise<void> {
    const bookmark = await this.bookmarks.open(this.source.namespace);
    metrics.sourceReached.set({ source: 'nvsentinel' }, bookmark.reachedAt.getTime() / 1000);
    const stream = this.source.watch([{ $match: OF_INTEREST }], {
      startAfter: bookmark.resumeToken,
      fullDocument: 'updateLookup',
      maxAwaitTimeMS: 500,
      batchSize: PAGE_SIZE,
    });
    try {
      // The stream is open before the query runs, so nothing falls between the two.
      let changes = await nextPage(stream);
      await this.catchUp(bookmark, signal);
      for (let savedAt = 0; !signal.aborted; changes = signal.aborted ? [] : await nextPage(stream)) {
        await this.take(changes.flatMap((change) => ('fullDocument' in change && change.fullDocument) || []));
        const last = changes.at(-1);
        onPage?.(last ? (last.clusterTime?.t ?? 0) * 1000 : Infinity);
        if (!last && Date.now() - savedAt < SAVE_WHEN_IDLE_MS) continue;
        savedAt = Date.now();
        const reachedAt = new Date(last?.clusterTime ? last.clusterTime.t * 1000 : savedAt);
        await this.bookmarks.move(bookmark._id, stream.resumeToken, reachedAt);
        metrics.sourceReached.set({ source: 'nvsentinel' }, reachedAt.getTime() / 1000);
        if (last?.operationType === 'invalidate') return;
      }
    } catch (error) {
      if (!(error instanceof MongoServerError && TOKEN_LOST.includes(Number(error.code)))) throw error;
      log.warn("the place in NVSentinel's change stream is lost; catching up by query");
      await this.bookmarks.dropToken(bookmark._id);
    } finally {
      await stream.close();
    }
  }

  /** Newest first, so that a fault that has long cleared never counts, not even for a moment. */
  private async catchUp({ resumeToken, startedAt, reachedAt }: Bookmark, signal: AbortSignal): Promise<void> {
    if (resumeToken && Date.now() - reachedAt.getTime() < BEHIND_MS) return;
    const since = new Date(Math.max(startedAt.getTime(), reachedAt.getTime() - (resumeToken ? 0 : CATCH_UP_MARGIN_MS)));
    const recent = { createdAt: { $gte: since } };
    const cancelled = { createdAt: { $gte: startedAt }, [QUARANTINE_STATUS]: 'Cancelled' };
    const options = { sort: { createdAt: -1 }, batchSize: PAGE_SIZE, allowDiskUse: true } as const;
    for (const filter of resumeToken ? [recent] : [cancelled, recent]) {
      const page: TheirEvent[] = [];
      for await (const document of this.source.find(filter, options)) {
        signal.throwIfAborted();
        if (page.push(document) === PAGE_SIZE) await this.take(page.splice(0));
      }
      await this.take(page);
    }
  }

  private async take(documents: TheirEvent[]): Promise<void> {
    const events = documents.flatMap((document) => {
      try {
        const event = eventIn(document);
        const { healtheventstatus: status, lazaret: note } = document;
        const byPerson = status?.nodequarantined === 'Cancelled' && !event.isHealthy && !note?.cancelled;
        return [...(note?.passedOn ? [] : [event]), ...(byPerson ? [cancellationOf(event)] : [])];
      } catch (error) {
        // It would never get better, and must not stop the ones behind it.
        metrics.events.inc({ result: 'unreadable' });
        this.report(`skipping ${String(document._id)}: ${messageOf(error).replace('events[0]', 'healthevent')}`);
        return [];
      }
    });
    if (events.length > 0) await this.sink(events);
  }
}

/** Waits a moment for one change, and takes along those that came with it. */
async function nextPage(stream: ChangeStream<TheirEvent>): Promise<ChangeStreamDocument<TheirEvent>[]> {
  const first = await stream.tryNext();
  const page = first ? [first] : [];
  while (page.length > 0 && page.at(-1)?.operationType !== 'invalidate' && stream.bufferedCount() > 0) {
    page.push(await stream.next());
  }
  return page;
}
