import { setTimeout as sleep } from 'node:timers/promises';
import { log } from './log.js';

const REMINDER_MS = 30_000;

/** Logs failures of one job, and the same failure only now and then. */
export function failureLog(job: string): (error: unknown) => void {
  let last = { message: '', at: 0 };
  return (error) => {
    const message = error instanceof Error ? error.message : String(error);
    if (message === last.message && Date.now() - last.at < REMINDER_MS) return;
    last = { message, at: Date.now() };
    log.warn({ job }, message);
  };
}

/** Runs `work` now, and again after each pause until the signal aborts. A failure is logged and ends nothing. */
export async function repeat(
  job: string,
  pauseMs: number,
  signal: AbortSignal,
  work: () => Promise<unknown>,
): Promise<void> {
  const report = failureLog(job);
  while (!signal.aborted) {
    await work().catch((error) => signal.aborted || report(error));
    await sleep(pauseMs, undefined, { signal }).catch(() => undefined);
  }
}
