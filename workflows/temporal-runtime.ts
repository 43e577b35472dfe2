import {
  ApplicationFailure,
  CancellationScope,
  condition,
  isCancellation,
  proxyLocalActivities,
  scheduleActivity,
  scheduleLocalActivity,
  setCurrentDetails,
  setHandler,
  upsertSearchAttributes,
  workflowInfo,
  type ActivityOptions,
} from '@temporalio/workflow';
import type { FleetActivities } from '../contract/activities.js';
import {
  FAULT_ATTRIBUTE,
  healthEventSignal,
  PHASE_ATTRIBUTE,
  retrySignal,
  SINCE_ATTRIBUTE,
  wakeSignal,
} from '../contract/node.js';
import type { BreakerRuntime, NodeRuntime, Runtime } from './runtime.js';

/** Nothing fails for good. An activity asks for a slower pace itself when only a person can help. */
const UNTIL_IT_WORKS: ActivityOptions = {
  retry: { initialInterval: '1s', backoffCoefficient: 2, maximumInterval: '30s' },
  // How long a killed worker holds up a wait. Each heartbeat is a write for Temporal, for every node that waits.
  heartbeatTimeout: '30s',
  startToCloseTimeout: '2d',
  cancellationType: 'TRY_CANCEL',
};

const runtime: Runtime = {
  waitUntil: (isTrue, timeoutMs, summary) =>
    timeoutMs === undefined ? condition(isTrue) : condition(isTrue, timeoutMs, { summary }),
  showDetails: setCurrentDetails,
  historyReaches: (length) => workflowInfo().continueAsNewSuggested || workflowInfo().historyLength >= length,
};

export const nodeRuntime: NodeRuntime = {
  ...runtime,

  onSignal(handler) {
    setHandler(healthEventSignal, () => handler('healthEvent'), { description: "The node's faults have changed." });
    setHandler(wakeSignal, () => handler('wake'), { description: 'Look at the node again.' });
    setHandler(retrySignal, () => handler('retry'), { description: 'Try the failing step again now.' });
  },

  /** A local activity, which runs inside the workflow's own task. */
  async tryOnce(name, input, summary) {
    try {
      const options = { startToCloseTimeout: '30s', retry: { maximumAttempts: 1 }, summary } as const;
      return { result: await scheduleLocalActivity(name, [input], options) };
    } catch (error) {
      if (isCancellation(error)) throw error;
      const [details] = (failureIn(error)?.details ?? []) as { lasting?: boolean }[];
      return { lasting: details?.lasting ?? false };
    }
  },

  /** An ordinary activity, whose attempts and last error the Temporal UI shows. */
  keepTrying(name, input, summary) {
    const scope = new CancellationScope();
    return {
      result: scope.run(() => scheduleActivity(name, [input], { ...UNTIL_IT_WORKS, summary })),
      cancel: () => scope.cancel(),
    };
  },

  published() {
    const attributes = workflowInfo().typedSearchAttributes;
    return { phase: attributes.get(PHASE_ATTRIBUTE), fault: attributes.get(FAULT_ATTRIBUTE) };
  },

  publish: ({ phase, since, fault }) =>
    upsertSearchAttributes([
      { key: PHASE_ATTRIBUTE, value: phase },
      { key: SINCE_ATTRIBUTE, value: new Date(since) },
      ...(fault ? [{ key: FAULT_ATTRIBUTE, value: fault }] : []),
    ]),
};

export const breakerRuntime: BreakerRuntime = {
  ...runtime,
  takeTurn: proxyLocalActivities<FleetActivities>({
    startToCloseTimeout: '15s',
    retry: { initialInterval: '100ms', maximumAttempts: 3 },
  }).keepBooks,
  // What it leaves undone is the workflows'.
  protect: proxyLocalActivities<FleetActivities>({ startToCloseTimeout: '15s', retry: { maximumAttempts: 1 } }).protect,
};

function failureIn(error: unknown): ApplicationFailure | undefined {
  if (error instanceof ApplicationFailure) return error;
  return error instanceof Error ? failureIn(error.cause) : undefined;
}
