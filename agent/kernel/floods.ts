import { subjectOf, type Rated } from '../finding.js';

/** Lines of one fault. */
export interface Tally {
  /** The first of them. */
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

/** Lets the first line of each fault pass at once, and sums up its repeats every ten seconds. */
export class Floods {
  private readonly windows = new Map<string, { closesAt: number; tally?: Tally }>();

  get isFull(): boolean {
    return this.windows.size >= MAX_WINDOWS;
  }

  add(finding: Rated, sequence: number, at: number): void {
    const key = faultKey(finding);
    const window = this.windows.get(key) ?? { closesAt: -Infinity };
    window.tally = { finding: window.tally?.finding ?? finding, count: (window.tally?.count ?? 0) + 1, sequence, at };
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
