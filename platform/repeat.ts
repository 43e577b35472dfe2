import { setTimeout as sleep } from 'node:timers/promises';
import { log } from './telemetry/log.js';

const WINDOW_MS = 30_000;
const LINES_PER_WINDOW = 10;

/** Logs failures of one job. An outage fails it for every node, so each message comes once in a while, and only a few. */
export function failureLog(job: string): (error: unknown) => void {
  const logged = new Set<string>();
  let windowEnds = 0;
  return (error) => {
    if (Date.now() >= windowEnds) {
      logged.clear();
      windowEnds = Date.now() + WINDOW_MS;
    }
    const message = error instanceof Error ? error.message : String(error);
    if (logged.has(message) || logged.size === LINES_PER_WINDOW) return;
    logged.add(message);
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
