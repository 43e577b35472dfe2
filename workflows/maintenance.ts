import {
  condition,
  continueAsNew,
  proxyActivities,
  setCurrentDetails,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import type { FleetActivities } from '../contract/activities.js';
import { changedSignal, type MaintenanceInput } from '../contract/maintenance.js';

const MAX_HISTORY_LENGTH = 200;

const { advanceMaintenance } = proxyActivities<FleetActivities>({
  retry: { initialInterval: '1s', maximumInterval: '30s' },
  heartbeatTimeout: '10s',
  startToCloseTimeout: '2d',
  summary: 'Hand nodes to their workflows, and wait for them',
});

/**
 * Sees a maintenance through. Its plan and progress are in MongoDB, and each node is repaired by its own workflow.
 * So this one may be terminated, reset or continued as new at any point.
 */
export async function maintenanceWorkflow({ name }: MaintenanceInput): Promise<string> {
  let changed = false;
  let seen: string | undefined;
  setHandler(changedSignal, () => void (changed = true), { description: 'Look at the plan again.' });

  while (workflowInfo().historyLength < MAX_HISTORY_LENGTH) {
    changed = false;
    const { digest, details, outcome, isOver, idleMs } = await advanceMaintenance({ name, seen });
    seen = digest;
    setCurrentDetails(details);
    if (isOver && !changed) return outcome;
    if (idleMs !== undefined) await condition(() => changed, idleMs, { summary: outcome });
  }
  return continueAsNew<typeof maintenanceWorkflow>({ name });
}
