import { isCancellation, proxyActivities, sleep } from '@temporalio/workflow';
import type { FleetActivities } from '../contract/activities.js';
import type { SweepInput } from '../contract/node.js';

const { sweep } = proxyActivities<FleetActivities>({ startToCloseTimeout: '1m', retry: { maximumAttempts: 3 } });

/** Makes up for lost wake-ups and workflows. A Schedule starts it again whenever it has ended. */
export async function sweepWorkflow({ sweeps = 1, intervalMs = 0 }: Partial<SweepInput> = {}): Promise<string> {
  for (let left = sweeps; left > 1; left--) {
    await sweep().catch((error: unknown) => {
      if (isCancellation(error)) throw error;
    });
    await sleep(intervalMs);
  }
  return sweep();
}
