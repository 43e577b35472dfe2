import { setTimeout as sleep } from 'node:timers/promises';
import { failureLog } from './telemetry/failure-log.js';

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
