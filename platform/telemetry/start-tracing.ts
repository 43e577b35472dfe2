import { setTimeout as sleep } from 'node:timers/promises';
import { log } from './log.js';
import { traceTarget } from './trace-target.js';

const LAST_EXPORT_MS = 1000;

/** Returns the function that ends it. A wrong setting costs the traces, and must not cost a cluster its protection. */
export async function startTracing(version: string, role: string): Promise<(() => Promise<void>) | undefined> {
  try {
    const target = traceTarget(process.env);
    if (!target) return undefined;
    const { exportSpans } = await import('./trace-export.js');
    const flush = await exportSpans(target, version, role);
    return () => Promise.race([flush(), sleep(LAST_EXPORT_MS)]);
  } catch (error) {
    // gRPC quotes the value of a header that it refuses.
    log.warn({ job: 'tracing' }, `tracing is off: ${(error as Error).message.replace(/".*"/s, '"..."')}`);
    return undefined;
  }
}
