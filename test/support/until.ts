import { setTimeout as sleep } from 'node:timers/promises';

const TIMEOUT_MS = 150_000;

/** Waits for a truthy answer and returns it. Unlike `expect.poll`, it also works in hooks. */
export async function until<T>(what: string, probe: () => T | Promise<T>): Promise<NonNullable<Exclude<T, false>>> {
  const deadline = Date.now() + TIMEOUT_MS;
  for (let pause = 25; Date.now() < deadline; pause = Math.min(pause * 1.3, 150)) {
    const answer = await probe();
    if (answer) return answer as NonNullable<Exclude<T, false>>;
    await sleep(pause);
  }
  throw new Error(`waited ${TIMEOUT_MS / 1000} s in vain for ${what}`);
}
