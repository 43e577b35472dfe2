import type { Clock } from './world/clock.js';

const HOUR_MS = 3_600_000;

/** Which nodes are in some state, over time. */
export class Gauge {
  /** The number of nodes from each moment on. */
  readonly steps: { at: number; count: number }[] = [];
  readonly members = new Set<string>();
  /** How often a node entered the state. */
  entries = 0;

  constructor(private readonly clock: Clock) {}

  set(node: string, inState: boolean): void {
    if (inState === this.members.has(node)) return;
    if (inState) this.entries++;
    this.members[inState ? 'add' : 'delete'](node);
    if (this.steps.at(-1)?.at === this.clock.now) this.steps.pop();
    this.steps.push({ at: this.clock.now, count: this.members.size });
  }

  /** To a tenth. */
  nodeHours(): number {
    const spans = this.steps.map(
      ({ at, count }, index) => count * ((this.steps[index + 1]?.at ?? this.clock.now) - at),
    );
    return Math.round((spans.reduce((sum, span) => sum + span, 0) / HOUR_MS) * 10) / 10;
  }

  /** The highest count in each of so many equal parts of the time from `start` until now. */
  peaks(start: number, parts: number): number[] {
    const partAt = (time: number): number =>
      Math.min(parts - 1, Math.floor(((time - start) / (this.clock.now - start)) * parts));
    const peaks = new Array<number>(parts).fill(0);
    this.steps.forEach(({ at, count }, index) => {
      const last = partAt(this.steps[index + 1]?.at ?? this.clock.now);
      for (let part = partAt(at); part <= last; part++) peaks[part] = Math.max(peaks[part] ?? 0, count);
    });
    return peaks;
  }
}
