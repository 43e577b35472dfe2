import { WithStartWorkflowOperation, type Client } from '@temporalio/client';
import type { UpdateDefinition, Workflow } from '@temporalio/common';
import type { PermitRequest } from '../core/limits/breaker-state.js';
import type { BreakerCommand } from '../core/limits/upkeep.js';
import {
  askUpdate,
  BREAKER_ID,
  BREAKER_WORKFLOW,
  breakerQueue,
  commandUpdate,
  protectUpdate,
  reviewSignal,
  type Answer,
  type PassResult,
} from './breaker.js';

const DEADLINE_MS = 20_000;

/** Calls to the breaker. Each starts its workflow if that is not running. */
export class BreakerHandle {
  private readonly start: { workflowId: string; taskQueue: string; staticSummary: string };

  constructor(
    private readonly temporal: Client,
    taskQueue: string,
  ) {
    this.start = {
      workflowId: BREAKER_ID,
      taskQueue: breakerQueue(taskQueue),
      staticSummary: 'Circuit breaker and budgets',
    };
  }

  protect(): Promise<PassResult> {
    return this.update(protectUpdate);
  }

  ask(requests: PermitRequest[]): Promise<Answer[]> {
    return this.update(askUpdate, requests);
  }

  command(command: BreakerCommand): Promise<boolean> {
    return this.update(commandUpdate, command);
  }

  async review(nodes: string[] = []): Promise<void> {
    await this.temporal.withDeadline(Date.now() + DEADLINE_MS, () =>
      this.temporal.workflow.signalWithStart(BREAKER_WORKFLOW, {
        ...this.start,
        signal: reviewSignal,
        signalArgs: [nodes],
      }),
    );
  }

  private update<Result, Args extends unknown[]>(
    update: UpdateDefinition<Result, Args>,
    ...args: Args
  ): Promise<Result> {
    const startWorkflowOperation = new WithStartWorkflowOperation(BREAKER_WORKFLOW, {
      ...this.start,
      workflowIdConflictPolicy: 'USE_EXISTING',
    });
    return this.temporal.withDeadline(Date.now() + DEADLINE_MS, () =>
      this.temporal.workflow.executeUpdateWithStart<Workflow, Result, [unknown]>(update.name, {
        args: args as unknown as [unknown],
        startWorkflowOperation,
      }),
    );
  }
}
