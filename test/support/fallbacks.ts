/** The sweep and the breaker's idle routine make up for lost wake-ups, and so would hide them from a test. */
import type { Client } from '@temporalio/client';
import { BREAKER_ID, BREAKER_WORKFLOW, breakerQueue, type BreakerInput } from '../../contract/breaker.js';
import { SWEEP_SCHEDULE } from '../../contract/node.js';
import { until } from './until.js';

/** A test that needs the sweep calls `sweepUntil`, or sets an interval of its own. */
export const NO_SWEEP = { sweep: { interval: '3650d' } };

/** Starts the breaker's workflow before a worker does. */
export async function putOffIdleRoutine(temporal: Client) {
  const input: BreakerInput = { idleRoutineMs: 86_400_000 };
  await temporal.workflow.start(BREAKER_WORKFLOW, {
    workflowId: BREAKER_ID,
    taskQueue: breakerQueue('lazaret'),
    args: [input],
  });
}

/** One sweep may not be enough, since Temporal's list of workflows lags. */
export function sweepUntil(temporal: Client, what: string, holds: () => Promise<boolean>) {
  const schedule = temporal.schedule.getHandle(SWEEP_SCHEDULE);
  return until(what, async () => (await holds()) || schedule.trigger('SKIP'));
}
