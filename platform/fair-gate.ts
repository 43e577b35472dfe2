interface Waiter {
  weight: number;
  start(): void;
}

interface Lane {
  running: number;
  waiters: Set<Waiter>;
}

/**
 * Runs work up to a total weight, of which no lane takes more than its share. Lanes that wait take turns. Work that is
 * heavier than the share runs alone in its lane.
 */
export class FairGate {
  private readonly lanes = new Map<string, Lane>();
  /** The next to be served comes first. */
  private readonly inLine = new Set<Lane>();
  private running = 0;

  constructor(private readonly limits: { total: number; share: number }) {}

  waitingIn(name: string): number {
    return this.lanes.get(name)?.waiters.size ?? 0;
  }

  /** The weight is above 0. If the signal aborts before the work has begun, this rejects with its reason. */
  async run<Result>(name: string, weight: number, work: () => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    signal?.throwIfAborted();
    const lane = this.lanes.get(name) ?? { running: 0, waiters: new Set() };
    this.lanes.set(name, lane);
    let hasBegun = false;
    try {
      await new Promise<void>((resolve, reject) => {
        const waiter = {
          weight,
          start(): void {
            hasBegun = true;
            resolve();
          },
        };
        signal?.addEventListener('abort', () => lane.waiters.delete(waiter) && reject(signal.reason as Error));
        lane.waiters.add(waiter);
        this.inLine.add(lane);
        this.startThoseThatFit();
      });
      return await work();
    } finally {
      if (hasBegun) this.book(lane, -weight);
      if (lane.waiters.size > 0) this.inLine.add(lane);
      else if (lane.running === 0 && this.lanes.get(name) === lane) this.lanes.delete(name);
      this.startThoseThatFit();
    }
  }

  private startThoseThatFit(): void {
    const { total, share } = this.limits;
    const fits = (running: number, weight: number, limit: number): boolean =>
      running === 0 || running + weight <= limit;
    for (const lane of this.inLine) {
      if (this.running >= total) return;
      const [next] = lane.waiters;
      const isWithinShare = next && fits(lane.running, next.weight, share);
      if (isWithinShare && !fits(this.running, next.weight, total)) continue;
      this.inLine.delete(lane);
      if (!isWithinShare) continue;
      lane.waiters.delete(next);
      this.book(lane, next.weight);
      next.start();
      this.inLine.add(lane);
    }
  }

  private book(lane: Lane, weight: number): void {
    lane.running += weight;
    this.running += weight;
  }
}
