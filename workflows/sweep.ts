import { proxyActivities } from '@temporalio/workflow';
import type { FleetActivities } from '../contract/activities.js';

const { sweep } = proxyActivities<FleetActivities>({ startToCloseTimeout: '1m', retry: { maximumAttempts: 3 } });

/** Run by a Schedule. It restarts workflows that were terminated or lost. */
export function sweepWorkflow(): Promise<string> {
  return sweep();
}
