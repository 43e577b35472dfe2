import { setTimeout as sleep } from 'node:timers/promises';

const PATIENCE_MS = 300_000;
const PAUSE_MS = 250;

/** Tries until the answer is truthy. With servers coming and going, an error only means not yet. */
export async function eventually<T>(what: string, probe: () => T | Promise<T>, signal?: AbortSignal) {
  const limit = signal ?? AbortSignal.timeout(PATIENCE_MS);
  let cause: unknown;
  while (!limit.aborted) {
    try {
      const answer = await probe();
      if (answer) return answer as NonNullable<Exclude<T, false>>;
    } catch (error) {
      cause = error;
    }
    await sleep(PAUSE_MS);
  }
  throw new Error(`waited in vain for ${what}`, { cause });
}

/** Ends early, and quietly, when the signal aborts. */
export function pause(milliseconds: number, signal: AbortSignal) {
  return sleep(milliseconds, undefined, { signal }).catch(() => undefined);
}
