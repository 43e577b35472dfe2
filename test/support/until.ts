import { setTimeout as sleep } from 'node:timers/promises';

/** A test gives up before the slow retry of a step, a minute after its failure, can make up for a lost wake-up. */
export const WAIT_MS = Number(process.env.TEST_WAIT_MS ?? 55_000);
/** For a wait that is long by its nature. Say at the call what takes the time. */
export const LONG_WAIT_MS = 180_000;

/**
 * Waits for a truthy answer and returns it. Unlike `expect.poll`, it also works in hooks, and in the benchmarks, whose
 * waits are all long.
 */
export async function until<T>(
  what: string,
  probe: () => T | Promise<T>,
  timeoutMs = process.env.VITEST ? WAIT_MS : LONG_WAIT_MS,
): Promise<NonNullable<Exclude<T, false>>> {
  const deadline = Date.now() + timeoutMs;
  for (let pause = 25; Date.now() < deadline; pause = Math.min(pause * 1.3, 150)) {
    const answer = await probe();
    if (answer) return answer as NonNullable<Exclude<T, false>>;
    await sleep(pause);
  }
  throw new Error(`waited ${timeoutMs / 1000} s in vain for ${what}`);
}
