import { WorkflowNotFoundError } from '@temporalio/client';
import PQueue from 'p-queue';
import { NODE_WORKFLOW, nodeWorkflowId, PHASE_ATTRIBUTE, wakeSignal } from '../contract/node.js';
import { needsWorkflow } from '../core/needs-workflow.js';
import { isOutOfDate, mayNeedWorkflow } from '../core/out-of-date.js';
import { nextLapse } from '../core/patterns/derived.js';
import { plural } from '../core/text.js';
import { readSnapshot } from '../platform/snapshot.js';
import type { Context } from './context.js';
import { reviewAllIncidents } from './incidents.js';
import { mendMaintenances } from './maintenance.js';

const PAGE_SIZE = 200;
const READS_AT_ONCE = 8;

interface Mended {
  restarted: number;
  /** Workflows that show no phase. They have yet to wait for anything, and so have missed nothing. */
  atWork: Set<string>;
}

/** Makes up for whatever was missed, so that a lost signal or workflow costs one interval at most. */
export async function sweep(context: Context): Promise<string> {
  const { store, nodes } = context;
  if (nodes.fresh) await store.absent.expire((node) => nodes.objects.has(node), Date.now());
  const { restarted, atWork } = await mendWorkflows(context);
  const woken = await wakeOutOfDate(context, 'the sweep found it out of date', atWork);
  const maintenances = await mendMaintenances(context);
  return `${plural(restarted + maintenances, 'workflow')} restarted, ${woken} woken`;
}

/** Applies the present rules to each ledger with a fault or an episode, and wakes those that disagree with their Node. */
export async function wakeOutOfDate(context: Context, summary: string, atWork = new Set<string>()): Promise<number> {
  const { store } = context;
  const policy = context.policy();
  await reviewAllIncidents(context);
  const concerned = await store.ledgers.ofInterest(
    (ledger) =>
      !atWork.has(nodeWorkflowId(ledger.node)) &&
      (mayNeedWorkflow(ledger, policy) || nextLapse(ledger, policy.patterns) <= Date.now()),
  );
  let woken = 0;
  while (concerned.length > 0) {
    const nodes = concerned.splice(0, PAGE_SIZE);
    const verdicts = await new PQueue({ concurrency: READS_AT_ONCE }).addAll(
      nodes.map((node) => () => isBehind(context, node)),
    );
    const behind = nodes.filter((_node, index) => verdicts[index]);
    await store.wakes.add(behind, summary);
    woken += behind.length;
  }
  return woken;
}

/** One that cannot be read is woken too, so that its workflow shows the error and the others are not held up. */
function isBehind(context: Context, node: string): Promise<boolean> {
  return readSnapshot({ ...context, node }, context.policy())
    .then(({ snapshot }) => isOutOfDate(snapshot))
    .catch(() => true);
}

/** Starts the workflow of each node that needs one and has none, and the breaker's. Wakes those that are not needed. */
async function mendWorkflows({ store, temporal, nodes, breaker, policy }: Context): Promise<Mended> {
  const showing = [...nodes.objects.values()].filter((node) => needsWorkflow(node, policy()));
  // A node with a permit has an open episode, or the review below takes the permit back.
  const needed = new Set([...(await store.ledgers.openNames()), ...showing.map((node) => node.metadata.name)]);

  const owed = new Set(await store.wakes.owedNames());
  const [running, atWork] = [new Set<string>(), new Set<string>()];
  const query = `WorkflowType = '${NODE_WORKFLOW}' AND ExecutionStatus = 'Running'`;
  for await (const { workflowId, typedSearchAttributes } of temporal.workflow.list({ query })) {
    running.add(workflowId);
    if (!typedSearchAttributes.get(PHASE_ATTRIBUTE)) atWork.add(workflowId);
  }

  const stranded = [...needed].filter((node) => !running.has(nodeWorkflowId(node)) && !owed.has(node));
  await store.wakes.add(stranded, 'the sweep found no running workflow');
  await breaker.handle.review();

  // A late activity of an earlier run may have ended the episode behind a workflow's back.
  for (const node of needed) running.delete(nodeWorkflowId(node));
  for (const workflowId of running) {
    await temporal.workflow
      .getHandle(workflowId)
      .signal(wakeSignal, { revision: 0, summary: 'the sweep found no episode' })
      .catch((error: unknown) => {
        if (!(error instanceof WorkflowNotFoundError)) throw error;
      });
  }
  return { restarted: stranded.length, atWork };
}
