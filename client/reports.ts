import PQueue from 'p-queue';
import { reportOn } from '../core/report/compute.js';
import { EventTally } from '../core/report/event-tally.js';
import { evidenceFrom, type Evidence } from '../core/report/evidence.js';
import { DAY_MS } from '../core/report/periods.js';
import type { EpisodeRecord } from '../core/report/record.js';
import { CURED_AFTER_MS, GROUPINGS, type Period, type Report } from '../core/report/report.js';
import { isLabelKey } from '../core/selector.js';
import { clip } from '../core/text.js';
import { PastEvents } from '../platform/store/past-events.js';
import { merged } from '../platform/store/records.js';
import type { Store } from '../platform/store/store.js';
import { OperationError } from './errors.js';
import { checked } from './nodes.js';

/** Times are epoch milliseconds. */
export interface ReportOptions {
  /** By default a week before `until`. */
  since?: number;
  /** By default now. */
  until?: number;
  /** `node`, which is the default, `fault`, `action`, or the key of a label. */
  by?: string;
  /** For how many milliseconds a fault must stay away to count as cured. By default a week. */
  curedAfter?: number;
}

/** A large fleet's year takes a hundred megabytes, and a worker may have many viewers. */
const oneAtATime = new PQueue({ concurrency: 1 });

/** What is remembered of past episodes. */
export class Reports {
  constructor(private readonly store: Store) {}

  async fleet({ by = 'node', curedAfter = CURED_AFTER_MS, ...bounds }: ReportOptions = {}): Promise<Report> {
    const grouping = GROUPINGS.find((name) => name === by.toLowerCase()) ?? by;
    if (!isLabelKey(grouping))
      throw new OperationError(
        'invalid',
        `cannot report by ${clip(JSON.stringify(by), 80)}; give node, fault, action or the key of a label`,
      );
    const now = Date.now();
    const period = periodOf(bounds, 7 * DAY_MS, now);
    return oneAtATime.add(async () => {
      const [digests, sizes] = await Promise.all([
        this.store.records.digests(period.since - DAY_MS, GROUPINGS.includes(grouping) ? undefined : grouping),
        this.store.fleetSizes.all(),
      ]);
      return reportOn(digests, sizes, { ...period, by: grouping, curedAfter, now });
    });
  }

  /** The records under this name, oldest first. The last may be of an open episode. */
  async episodes(node: string, since = 0): Promise<EpisodeRecord[]> {
    return this.store.records.ofNode(checked(node), since);
  }

  /** It takes in what the node's machines and faulty GPUs went through under other names. By default, of 90 days. */
  async evidence(node: string, since?: number): Promise<Evidence> {
    const period = periodOf({ since }, 90 * DAY_MS, Date.now());
    const named = await this.episodes(node, period.since);
    const hardware = [...new Set(named.flatMap((record) => record.hardware))];
    const records = merged(named, await this.store.records.ofHardware(hardware, period.since));

    const [journal, tally] = [new PastEvents(this.store.db), new EventTally()];
    const journalSince = await journal.keptSince();
    for await (const event of journal.unhealthy(node, Math.max(period.since, journalSince ?? Infinity)))
      tally.add(event);
    return evidenceFrom({ node, ...period, records, tally, journalSince });
  }
}

function periodOf(bounds: Partial<Period>, length: number, now: number): Period {
  const until = Math.min(bounds.until ?? now, now);
  const since = bounds.since ?? until - length;
  if (since >= 0 && since < until) return { since, until };
  throw new OperationError('invalid', 'since must be a time after 1970, in the past, and before until');
}
