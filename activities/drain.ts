import { kindOfBlockers } from '../core/reasons/pods.js';
import { plural } from '../core/text.js';
import { canonical } from '../core/text.js';
import { retryOnConflict } from '../platform/store/documents.js';
import type { NodeContext } from './context.js';
import { drainOnce, type Pass } from './drain-pass.js';
import { PodChanges } from './pod-changes.js';

/** Reporting each pod that goes would only fill the workflow's history. */
const REPORT_AFTER_MS = 1000;
const SLOWEST_POLL_MS = 5000;
const LOOK_AGAIN_MS = 30_000;

export async function startDrain(ctx: NodeContext): Promise<string> {
  return summarize(await retryOnConflict(() => drainOnce(ctx)));
}

/** Drains until the node is empty, the drain is no longer wanted, or there is something new to report. */
export async function drain(ctx: NodeContext): Promise<string> {
  const began = Date.now();
  const pods = new PodChanges(ctx);
  try {
    let reported: string | undefined;
    for (;;) {
      pods.forget();
      const pass = await retryOnConflict(() => drainOnce(ctx));
      if (!pass || pass.report.blockers.length === 0 || pass.wasFailing) return summarize(pass);

      reported ??= canonical(pass.earlier ?? null);
      const reportAt = canonical(pass.report) === reported ? Infinity : began + REPORT_AFTER_MS;
      if (Date.now() >= reportAt) return summarize(pass);
      await pods.waitUntil(Math.min(reportAt, nextLookAt(pass, began)));
    }
  } finally {
    pods.stop();
  }
}

function nextLookAt({ settling, changesAt, retryAt = Infinity }: Pass, began: number): number {
  const now = Date.now();
  const pause = settling ? Math.min(SLOWEST_POLL_MS, 250 + (now - began) / 2) : LOOK_AGAIN_MS;
  return Math.min(now + pause, changesAt, retryAt);
}

function summarize(pass: Pass | undefined): string {
  return pass ? `${plural(pass.report.blockers.length, kindOfBlockers(pass.report.codes))} left` : 'no longer wanted';
}
