import { Context as Activity } from '@temporalio/activity';
import type { FleetActivities, NodeActivities } from '../contract/activities.js';
import type { StepKind } from '../core/steps/step.js';
import { inSpan } from '../platform/telemetry/tracing.js';
import { takeTurn } from './breaker.js';
import type { Context, NodeContext } from './context.js';
import { drain } from './drain.js';
import { reportFailure } from './failures.js';
import { followRequest } from './follow.js';
import { advanceMaintenance } from './maintenance.js';
import { nodeActivities } from './node-activities.js';
import { protect } from './protect.js';
import { RequestWatch } from './request-watch.js';
import { inActivitySpan } from './spans.js';
import { sweep } from './sweep.js';

const HEARTBEAT_MS = 10_000;

export function createActivities(context: Context): NodeActivities & FleetActivities {
  const running = new Map<string, AbortController>();
  const requests = new RequestWatch(context.kube);

  /** Temporal tells an abandoned activity only by heartbeat. A node's next step ends it at once. */
  async function run<T>(step: StepKind | 'decide', node: string, work: (ctx: NodeContext) => Promise<T>): Promise<T> {
    const activity = Activity.current();
    const own = new AbortController();
    activity.cancellationSignal.addEventListener('abort', () => own.abort(activity.cancellationSignal.reason));
    if (step !== 'decide') {
      running.get(node)?.abort(new Error('a later step has taken over'));
      running.set(node, own);
    }
    const heartbeats = activity.info.isLocal ? undefined : setInterval(() => activity.heartbeat(), HEARTBEAT_MS);
    const ctx = { ...context, node, signal: own.signal };
    try {
      return await work(ctx);
    } catch (error) {
      own.signal.throwIfAborted();
      throw await reportFailure(ctx, step, error);
    } finally {
      clearInterval(heartbeats);
      if (running.get(node) === own) running.delete(node);
    }
  }

  return {
    ...nodeActivities({
      run: (step, node, work) => inActivitySpan(context.store, node, () => run(step, node, work)),
      isLocal: () => Activity.current().info.isLocal,
      drain,
      follow: (ctx) => followRequest(ctx, requests),
    }),
    keepBooks: async (input) => (await takeTurn(context, input)).result,
    protect: () => inSpan('protect', {}, () => protect(context)),
    advanceMaintenance: (watch) => advanceMaintenance(context, watch),
    sweep: () => sweep(context),
  };
}
