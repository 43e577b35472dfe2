import { NativeConnection, Runtime, Worker, type Logger, type LogLevel, type WorkerOptions } from '@temporalio/worker';
import { fileURLToPath } from 'node:url';
import type { TemporalTarget } from '../config/temporal.js';
import { breakerQueue } from '../contract/breaker.js';
import { log } from '../platform/telemetry/log.js';

const WORKFLOW_BUNDLE = fileURLToPath(new URL('../workflow-bundle.js', import.meta.url));

/**
 * The SDK gives each call into workflow code 5 s, and starts a watchdog thread for each. That is slow, and in a starved
 * process a call that is cut off can abort Node. Our workflows await in every loop, so they run without.
 */
class UnwatchedWorker extends Worker {
  protected static override createWorkflowCreator: typeof Worker.createWorkflowCreator = (bundle, options, logger) =>
    super.createWorkflowCreator(bundle, Object.assign({}, options, { isolateExecutionTimeoutMs: undefined }), logger);
}

export interface Workers {
  nodes: Worker;
  breaker: Worker;
  connection: NativeConnection;
}

export function installRuntime(): void {
  const write = (level: LogLevel, message: string, meta?: Record<string, unknown>): void => {
    // Failed activities are logged where they fail, with the node and the step.
    const notable = level === 'ERROR' || (level === 'WARN' && message !== 'Activity failed');
    const error = meta?.error instanceof Error ? meta.error.message : meta?.error;
    log[notable ? 'warn' : 'trace']({ job: 'temporal', workflowId: meta?.workflowId, error }, message);
  };
  const at = (level: LogLevel): Logger['info'] => write.bind(undefined, level);
  Runtime.install({
    logger: {
      log: write,
      trace: at('TRACE'),
      debug: at('DEBUG'),
      info: at('INFO'),
      warn: at('WARN'),
      error: at('ERROR'),
    },
    telemetryOptions: { logging: { filter: { core: 'ERROR', other: 'ERROR' }, forward: {} } },
    shutdownSignals: [],
  });
}

export async function createWorkers(target: TemporalTarget, taskQueue: string, activities: object): Promise<Workers> {
  const connection = await NativeConnection.connect(target.connection);
  const common: Omit<WorkerOptions, 'taskQueue'> = {
    connection,
    namespace: target.namespace,
    workflowBundle: { codePath: WORKFLOW_BUNDLE },
    activities,
    // How long a dead worker can hold up a workflow that it had cached.
    stickyQueueScheduleToStartTimeout: '5s',
    maxHeartbeatThrottleInterval: '20s',
    shutdownGraceTime: '2s',
    // The SDK may replay a local activity that outlasted its task in another order, and Temporal would retry that task
    // for ever. A run remembers nothing, so it fails instead, and the next call or sweep starts another.
    workflowFailureErrorTypes: { '*': ['NondeterminismError'] },
  };
  const nodes = await UnwatchedWorker.create({
    ...common,
    taskQueue,
    maxCachedWorkflows: 2000,
    // After a restart this many histories replay at once, and all must be done within the 10 s that a task has.
    maxConcurrentWorkflowTaskExecutions: 32,
    // Drains and repairs hold a slot for as long as they wait.
    maxConcurrentActivityTaskExecutions: 10_000,
  });
  const breaker = await UnwatchedWorker.create({
    ...common,
    taskQueue: breakerQueue(taskQueue),
    maxCachedWorkflows: 10,
    maxConcurrentWorkflowTaskExecutions: 4,
    enableNonLocalActivities: false,
  });
  return { nodes, breaker, connection };
}
