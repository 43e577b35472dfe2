import { compareText } from '../../core/text.js';
import type { Cause } from './causes.js';
import type { Difference } from './difference.js';

/** Counts every difference, and keeps only the `limit` that matter most. */
export class Tally {
  total = 0;
  unexplained = 0;
  readonly causes: Partial<Record<Cause, number>> = {};
  private kept: Difference[] = [];

  constructor(private readonly limit: number) {}

  add(differences: Difference[]): void {
    for (const difference of differences) {
      this.total++;
      if (difference.causes.length === 0) this.unexplained++;
      for (const cause of difference.causes) this.causes[cause] = (this.causes[cause] ?? 0) + 1;
      if (this.kept.push(difference) > 2 * this.limit) this.kept = this.weightiest();
    }
  }

  /** By node, and then by time. */
  list(): Difference[] {
    return this.weightiest().sort((a, b) => compareText(a.node, b.node) || a.at - b.at);
  }

  private weightiest(): Difference[] {
    const weight = ({ causes, stands }: Difference): number => 2 * Number(causes.length === 0) + Number(stands);
    return this.kept.toSorted((a, b) => weight(b) - weight(a) || b.at - a.at).slice(0, this.limit);
  }
}
