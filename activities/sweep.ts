import { WorkflowNotFoundError } from '@temporalio/client';
import { NODE_WORKFLOW, nodeWorkflowId, wakeSignal } from '../contract/node.js';
import { needsWorkflow } from '../core/needs-workflow.js';
import { plural } from '../core/text.js';
import type { Context } from './context.js';

/** Starts the workflow of each node that needs one and has none, and the breaker's. Wakes those that are not needed. */
export async function sweep({ store, temporal, nodes, breaker, policy }: Context): Promise<string> {
  const showing = [...nodes.objects.values()].filter((node) => needsWorkflow(node, policy()));
  // A node with a permit has an open episode, or the review below takes the permit back.
  const needed = new Set([...(await store.ledgers.openNames()), ...showing.map((node) => node.metadata.name)]);

  const running = new Set<string>();
  const query = `WorkflowType = '${NODE_WORKFLOW}' AND ExecutionStatus = 'Running'`;
  for await (const { workflowId } of temporal.workflow.list({ query })) running.add(workflowId);

  const stranded = [...needed].filter((node) => !running.has(nodeWorkflowId(node)));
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
  return `${plural(stranded.length, 'workflow')} restarted`;
}
