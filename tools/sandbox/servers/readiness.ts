import { setTimeout as sleep } from 'node:timers/promises';
import { describeExit, type Supervised } from './supervise.js';

const START_TIMEOUT_MS = 90_000;
const PROBE_INTERVAL_MS = 50;
const LOG_TAIL_LINES = 20;

export class StartError extends Error {
  override readonly name = 'StartError';
  readonly portClash: boolean;

  constructor(what: string, child: Supervised) {
    super(`${what}. The end of its log:\n${child.logs(LOG_TAIL_LINES)}`);
    this.portClash = /address already in use|can't set .*port/i.test(child.logs());
  }
}

/** Waits until `probe` says yes. A probe that throws says no. A process that never gets ready is killed. */
export async function untilReady(name: string, child: Supervised, probe: () => Promise<boolean>): Promise<void> {
  const deadline = Date.now() + START_TIMEOUT_MS;
  while (Date.now() < deadline) {
    const ready = await Promise.race([probe().catch(() => false), child.exited]);
    if (!child.running) throw new StartError(`${name} ${describeExit(await child.exited)} during start-up`, child);
    if (ready) return;
    await sleep(PROBE_INTERVAL_MS);
  }
  await child.kill();
  throw new StartError(`${name} was not ready after ${START_TIMEOUT_MS / 1000} s`, child);
}

export async function answersOk(url: string): Promise<boolean> {
  const response = await fetch(url, { signal: AbortSignal.timeout(2000) });
  await response.arrayBuffer();
  return response.ok;
}
