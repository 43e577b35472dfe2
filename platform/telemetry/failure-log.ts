import { log } from './log.js';
import { explainMongoError } from './mongo-failure.js';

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
    const message = explainMongoError(error) ?? (error instanceof Error ? error.message : String(error));
    if (logged.has(message) || logged.size === LINES_PER_WINDOW) return;
    logged.add(message);
    log.warn({ job }, message);
  };
}
