import { withDeadline } from '../../../platform/deadline.js';

interface Timer {
  at: number;
  action: () => unknown;
}

/** Virtual time. It jumps from timer to timer, so equal inputs give equal runs. */
export class Clock {
  /** Latest first. Timers for the same moment fire in the order in which they were set. */
  private readonly timers: Timer[] = [];
  private failure?: { error: unknown };

  constructor(public now: number) {}

  /** If the action throws or rejects, so does `run`. */
  after(delay: number, action: () => unknown): void {
    const at = this.now + Math.max(0, Math.ceil(delay));
    let [low, high] = [0, this.timers.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((this.timers[middle]?.at ?? at) > at) low = middle + 1;
      else high = middle;
    }
    this.timers.splice(low, 0, { at, action });
  }

  /** Makes `run` throw, from where a throw would be caught. */
  fail(error: unknown): void {
    this.failure ??= { error };
  }

  sleep(delay: number): Promise<void> {
    return new Promise((resolve) => this.after(delay, resolve));
  }

  /**
   * Lets time pass. Meanwhile `Date.now`, `setTimeout` and `AbortSignal.timeout` follow this clock, since activities use them.
   * The event loop gets no turn, so nothing else in the process can notice.
   */
  async run(duration: number, afterEachTimer?: () => void): Promise<void> {
    const end = this.now + duration;
    const setTimer = (action: () => void, delay: number): object => {
      this.after(delay, action);
      return { unref: () => undefined };
    };
    const restore = [
      replace(Date, 'now', () => this.now),
      replace(globalThis, 'setTimeout', setTimer as typeof setTimeout),
      replace(AbortSignal, 'timeout', (delay) => withDeadline(new AbortController().signal, delay)),
    ];
    try {
      for (let timer = this.timers.at(-1); timer && timer.at <= end; timer = this.timers.at(-1)) {
        this.timers.pop();
        this.now = timer.at;
        Promise.resolve(timer.action()).catch((error: unknown) => this.fail(error));
        await promisesSettled();
        if (this.failure) throw this.failure.error;
        afterEachTimer?.();
      }
      this.now = end;
    } finally {
      for (const undo of restore) undo();
    }
  }
}

/** Lets one waiter sleep until something is true, as `condition` does in a workflow. */
export class Bell {
  private listener?: () => void;

  constructor(private readonly clock: Clock) {}

  ring(): void {
    this.listener?.();
  }

  async until(isTrue: () => boolean, timeout: number): Promise<void> {
    if (isTrue()) return;
    await new Promise<void>((resolve) => {
      this.listener = () => isTrue() && resolve();
      if (timeout < Infinity) this.clock.after(timeout, resolve);
    });
  }
}

/** A tick that is asked for from within a promise job comes after all such jobs. */
async function promisesSettled(): Promise<void> {
  await Promise.resolve();
  await new Promise((resolve) => process.nextTick(resolve));
}

function replace<Owner, Key extends keyof Owner>(owner: Owner, key: Key, value: Owner[Key]): () => void {
  const original = owner[key];
  owner[key] = value;
  return () => (owner[key] = original);
}
