import { VARIES } from '../../core/patterns/report.js';
import { subjectOf, type Rated } from '../finding.js';

/** Lines of one fault. */
export interface Tally {
  /** The first of them, or the first that names a place. */
  finding: Rated;
  count: number;
  /** Of the last of them. */
  sequence: number;
  at: number;
}

const WINDOW_MS = 10_000;
const MAX_WINDOWS = 2000;

export function faultKey(finding: Rated): string {
  return [finding.key, subjectOf(finding), finding.action, finding.metadata?.unit].join(' ');
}

/** A sum shows one line's places. If others differ it says so, or errors all over a GPU would look like one bad unit. */
function summed(first: Rated, next: Rated): Rated {
  if (!next.details?.length) return first;
  if (!first.details?.length) return next;
  const known = first.metadata?.[VARIES]?.split(',') ?? [];
  const differing = next.details.filter(
    ({ entityType, entityValue }) =>
      !known.includes(entityType) &&
      first.details?.some((one) => one.entityType === entityType && one.entityValue !== entityValue),
  );
  if (differing.length === 0) return first;
  const varies = [...known, ...differing.map(({ entityType }) => entityType)].sort().join();
  return { ...first, metadata: { ...first.metadata, [VARIES]: varies } };
}

/** Lets the first line of each fault pass at once, and sums up its repeats every ten seconds. */
export class Floods {
  private readonly windows = new Map<string, { closesAt: number; tally?: Tally }>();

  get isFull(): boolean {
    return this.windows.size >= MAX_WINDOWS;
  }

  add(finding: Rated, sequence: number, at: number): void {
    const key = faultKey(finding);
    const window = this.windows.get(key) ?? { closesAt: -Infinity };
    const { tally } = window;
    window.tally = {
      finding: tally ? summed(tally.finding, finding) : finding,
      count: (tally?.count ?? 0) + 1,
      sequence,
      at,
    };
    this.windows.set(key, window);
  }

  /** What is due, in the log's order. `now` is on a clock that never jumps. At Infinity, all is due and forgotten. */
  take(now: number): Tally[] {
    const due: Tally[] = [];
    for (const [key, { closesAt, tally }] of this.windows) {
      if (closesAt > now) continue;
      if (tally) due.push(tally);
      if (tally && now < Infinity) this.windows.set(key, { closesAt: now + WINDOW_MS });
      else this.windows.delete(key);
    }
    return due.sort((a, b) => a.sequence - b.sequence);
  }
}
