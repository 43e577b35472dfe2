/** Activities find their trace in MongoDB. Workflows know nothing of it, so they replay alike with tracing on and off. */
import type { Attributes } from '@opentelemetry/api';
import { Context as Activity } from '@temporalio/activity';
import type { StepResult } from '../contract/activities.js';
import { NODE_WORKFLOW } from '../contract/node.js';
import type { Decision } from '../core/decision.js';
import type { NodeTrace } from '../platform/store/ledger-document.js';
import type { Store } from '../platform/store/store.js';
import { failureLog } from '../platform/telemetry/failure-log.js';
import { currentSpan, isTracing, linkCurrentSpan, recordSpan } from '../platform/telemetry/tracing.js';

interface Ended<Result> {
  startTime: number;
  trace?: NodeTrace;
  result?: Result;
  error?: unknown;
}

const report = failureLog('tracing');

/** For an activity of a node's workflow. The one that decides to finish also ends the span of the whole workflow. */
export function inActivitySpan<Result>(store: Store, node: string, work: () => Promise<Result>): Promise<Result> {
  return recording(store, node, work, async ({ startTime, trace, result, error }) => {
    const { info, cancellationSignal } = Activity.current();
    const next = decisionIn(result);
    const workflow = {
      'k8s.node.name': node,
      'temporal.workflow.id': info.workflowExecution?.workflowId,
      'temporal.run.id': info.workflowExecution?.runId,
    };
    const cancelled = cancellationSignal.aborted;
    const attributes = {
      ...workflow,
      'temporal.attempt': info.attempt,
      'lazaret.cancelled': cancelled || undefined,
      ...describe(next),
    };
    const span = recordSpan(
      info.activityType,
      { parent: trace?.parent, startTime, attributes },
      cancelled ? undefined : error,
    );

    if (next?.kind !== 'finish') {
      if (!trace && span) await store.traces.begin(node, { parent: span, since: startTime });
    } else if (trace && (await store.traces.end(node, trace))) {
      const attributes = { ...workflow, 'lazaret.outcome': next.outcome ?? 'no-action' };
      recordSpan(NODE_WORKFLOW, { parent: trace.parent, startTime: trace.since, attributes });
    }
  });
}

/** For one node's patch in the pass. It is in that node's trace, and it and the span of the pass link to each other. */
export function inMarkSpan<Result>(store: Store, node: string, work: () => Promise<Result>): Promise<Result> {
  return recording(store, node, work, ({ startTime, trace, error }) => {
    const start = { parent: trace?.parent, links: [currentSpan()], startTime, attributes: { 'k8s.node.name': node } };
    linkCurrentSpan(recordSpan('mark', start, error));
  });
}

/** The trace is read while the work runs, so that the work need not wait for it. */
async function recording<Result>(
  store: Store,
  node: string,
  work: () => Promise<Result>,
  record: (ended: Ended<Result>) => Promise<void> | void,
): Promise<Result> {
  if (!isTracing()) return work();
  const startTime = Date.now();
  const [read, worked] = await Promise.allSettled([store.traces.of(node), work()]);
  const ending = worked.status === 'fulfilled' ? { result: worked.value } : { error: worked.reason as unknown };
  try {
    if (read.status === 'fulfilled') await record({ startTime, trace: read.value, ...ending });
  } catch (error) {
    report(error);
  }
  if (worked.status === 'rejected') throw worked.reason;
  return worked.value;
}

function decisionIn(result: unknown): Decision | undefined {
  const known = result as Decision | StepResult | undefined;
  return known && ('kind' in known ? known : known.next);
}

function describe(next: Decision | undefined): Attributes {
  return { 'lazaret.phase': next?.phase, 'lazaret.next.step': next?.kind, 'lazaret.next.action': next?.subject };
}
