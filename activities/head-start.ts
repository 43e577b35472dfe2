import { assess } from './assess.js';
import type { Context } from './context.js';
import { askBreakerIfNeeded } from './decide.js';

const DEADLINE_MS = 10_000;

/** Asks for a node's first permit while Temporal is still starting its workflow. Nothing depends on it but speed. */
export class HeadStarts {
  private readonly underWay = new Map<string, Promise<unknown>>();

  constructor(private readonly context: Context) {}

  begin(node: string): void {
    if (this.underWay.has(node)) return;
    const job = { ...this.context, node, signal: AbortSignal.timeout(DEADLINE_MS) };
    const asked = assess(job)
      .then((assessment) => askBreakerIfNeeded(job, assessment))
      // The workflow meets the same error, and shows it.
      .catch(() => undefined)
      .finally(() => this.underWay.delete(node));
    this.underWay.set(node, asked);
  }

  async finished(node: string): Promise<void> {
    await this.underWay.get(node);
  }
}
