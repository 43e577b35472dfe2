import { status as grpcStatus } from '@grpc/grpc-js';
import { isGrpcServiceError, ScheduleAlreadyRunning, type Client } from '@temporalio/client';
import { PHASE_ATTRIBUTE, SINCE_ATTRIBUTE, SWEEP_SCHEDULE, SWEEP_WORKFLOW } from '../contract/node.js';
import { log } from '../platform/telemetry/log.js';

/** Values of Temporal's IndexedValueType. */
const INDEXED_AS = { KEYWORD: 2, DATETIME: 6 } as const;

/** Creates the search attributes and the sweep's Schedule where they are missing. */
export async function prepareNamespace(temporal: Client, taskQueue: string, sweepInterval: number): Promise<void> {
  await addSearchAttributes(temporal);
  const spec = { intervals: [{ every: Math.max(1000, sweepInterval) }] };
  try {
    await temporal.schedule.create({
      scheduleId: SWEEP_SCHEDULE,
      spec,
      action: {
        type: 'startWorkflow',
        workflowType: SWEEP_WORKFLOW,
        workflowId: SWEEP_SCHEDULE,
        taskQueue,
        workflowExecutionTimeout: '5m',
      },
      policies: { overlap: 'SKIP' },
    });
  } catch (error) {
    if (!(error instanceof ScheduleAlreadyRunning)) throw error;
    const schedule = temporal.schedule.getHandle(SWEEP_SCHEDULE);
    const known = await schedule.describe();
    if (known.spec.intervals?.[0]?.every === spec.intervals[0]?.every && known.action.taskQueue === taskQueue) return;
    await schedule.update((old) => ({ ...old, spec, action: { ...old.action, taskQueue } }));
  }
}

async function addSearchAttributes(temporal: Client): Promise<void> {
  const { namespace } = temporal.options;
  const { operatorService } = temporal.connection;
  try {
    const { customAttributes } = await operatorService.listSearchAttributes({ namespace });
    const missing = [PHASE_ATTRIBUTE, SINCE_ATTRIBUTE].filter(({ name }) => !(name in customAttributes));
    const searchAttributes = Object.fromEntries(missing.map(({ name, type }) => [name, INDEXED_AS[type]]));
    if (missing.length > 0) await operatorService.addSearchAttributes({ namespace, searchAttributes });
  } catch (error) {
    const code = isGrpcServiceError(error) ? error.code : undefined;
    if (code === grpcStatus.PERMISSION_DENIED) {
      log.warn(
        'may not manage search attributes; the namespace needs LazaretPhase (Keyword) and LazaretSince (Datetime)',
      );
    } else if (code !== grpcStatus.ALREADY_EXISTS) {
      throw error;
    }
  }
}
