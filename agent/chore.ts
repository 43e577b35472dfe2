/** Work that is done again and again, never twice at once. Each turn says how long to wait for the next. */
export class Chore {
  private timer?: NodeJS.Timeout;
  private dueAt = Infinity;
  private running?: Promise<void>;
  private isStopped = false;

  constructor(
    private readonly work: () => Promise<number>,
    private readonly fail: (error: unknown) => void,
  ) {}

  /** Brings the next turn forward. A call during a turn gives another after it. */
  within(milliseconds: number): void {
    const dueAt = performance.now() + milliseconds;
    if (this.isStopped || dueAt >= this.dueAt) return;
    this.dueAt = dueAt;
    if (!this.running) this.schedule();
  }

  stop(): void {
    this.isStopped = true;
    clearTimeout(this.timer);
  }

  private schedule(): void {
    clearTimeout(this.timer);
    if (this.isStopped || this.dueAt === Infinity) return;
    // Node.js takes a longer wait for none.
    this.timer = setTimeout(() => this.run(), Math.min(Math.max(0, this.dueAt - performance.now()), 2 ** 31 - 1));
  }

  private run(): void {
    this.dueAt = Infinity;
    this.running = this.work().then((wait) => {
      this.running = undefined;
      this.dueAt = Math.min(this.dueAt, performance.now() + wait);
      this.schedule();
    }, this.fail);
  }
}
