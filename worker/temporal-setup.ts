import { status as grpcStatus } from '@grpc/grpc-js';
import { isGrpcServiceError, ScheduleAlreadyRunning, type Client } from '@temporalio/client';
import {
  FAULT_ATTRIBUTE,
  PHASE_ATTRIBUTE,
  SINCE_ATTRIBUTE,
  SWEEP_SCHEDULE,
  SWEEP_WORKFLOW,
  type SweepInput,
} from '../contract/node.js';
import { sameValue } from '../core/equality.js';
import { log } from '../platform/telemetry/log.js';

/** Values of Temporal's IndexedValueType. */
const INDEXED_AS = { KEYWORD: 2, DATETIME: 6 } as const;

/** One run of the sweep's workflow makes many sweeps, so that they do not crowd the list of workflows. */
const LONGEST_RUN_MS = 6 * 3_600_000;
const MOST_SWEEPS_PER_RUN = 400;

/** Creates the search attributes and the sweep's Schedule where they are missing. */
export async function prepareNamespace(
  temporal: Client,
  taskQueue: string,
  sweepInterval: number,
): Promise<{ hasFaultAttribute: boolean }> {
  const known = await addSearchAttributes(temporal);
  await scheduleSweep(temporal, taskQueue, Math.max(1000, sweepInterval));
  return { hasFaultAttribute: known.includes(FAULT_ATTRIBUTE.name) };
}

async function scheduleSweep(temporal: Client, taskQueue: string, intervalMs: number): Promise<void> {
  const sweeps = Math.min(Math.ceil(LONGEST_RUN_MS / intervalMs), MOST_SWEEPS_PER_RUN);
  const args: [SweepInput] = [{ intervalMs, sweeps }];
  const spec = { intervals: [{ every: intervalMs }] };
  const action = {
    type: 'startWorkflow',
    workflowType: SWEEP_WORKFLOW,
    workflowId: SWEEP_SCHEDULE,
    taskQueue,
    args,
    workflowExecutionTimeout: 2 * LONGEST_RUN_MS,
  } as const;
  try {
    await temporal.schedule.create({ scheduleId: SWEEP_SCHEDULE, spec, action, policies: { overlap: 'SKIP' } });
  } catch (error) {
    if (!(error instanceof ScheduleAlreadyRunning)) throw error;
    const schedule = temporal.schedule.getHandle(SWEEP_SCHEDULE);
    const known = await schedule.describe();
    const isSame = known.spec.intervals?.[0]?.every === intervalMs && sameValue(known.action.args, args);
    if (isSame && known.action.taskQueue === taskQueue) return;
    await schedule.update((old) => ({ ...old, spec, action }));
    await schedule.trigger('TERMINATE_OTHER');
  }
}

/** Returns the names of those that are known to exist. */
async function addSearchAttributes(temporal: Client): Promise<string[]> {
  const { namespace } = temporal.options;
  const { operatorService } = temporal.connection;
  let known: string[] = [];
  try {
    known = Object.keys((await operatorService.listSearchAttributes({ namespace })).customAttributes);
    for (const { name, type } of [PHASE_ATTRIBUTE, SINCE_ATTRIBUTE, FAULT_ATTRIBUTE]) {
      if (known.includes(name)) continue;
      await operatorService.addSearchAttributes({ namespace, searchAttributes: { [name]: INDEXED_AS[type] } });
      known.push(name);
    }
  } catch (error) {
    const code = isGrpcServiceError(error) ? error.code : undefined;
    // A namespace has room for only so many, and Lazaret can do without the last.
    const lacksOnlyFault = known.includes(PHASE_ATTRIBUTE.name) && known.includes(SINCE_ATTRIBUTE.name);
    if (code === grpcStatus.PERMISSION_DENIED && !lacksOnlyFault) {
      log.warn(
        'may not manage search attributes; the namespace needs LazaretPhase (Keyword) and LazaretSince (Datetime)',
      );
    } else if (code !== grpcStatus.ALREADY_EXISTS && !lacksOnlyFault) {
      throw error;
    }
  }
  return known;
}
