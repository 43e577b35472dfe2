import type { Context } from '../../activities/context.js';
import { changedSignal, MAINTENANCE_WORKFLOW, maintenanceWorkflowId } from '../../contract/maintenance.js';

const DEADLINE_MS = 10_000;

/** Tells each maintenance's workflow of a change of its plan, and starts it if it is not running. */
export function wakeMaintenances({ store, temporal }: Context, taskQueue: string): Promise<void> {
  return store.maintenances.sendWakes((name) =>
    temporal.withDeadline(Date.now() + DEADLINE_MS, () =>
      temporal.workflow.signalWithStart(MAINTENANCE_WORKFLOW, {
        workflowId: maintenanceWorkflowId(name),
        taskQueue,
        args: [{ name }],
        signal: changedSignal,
        staticSummary: 'Planned maintenance',
      }),
    ),
  );
}
