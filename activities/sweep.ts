import { NODE_WORKFLOW, nodeWorkflowId } from '../contract/node.js';
import { faultyConditions } from '../core/faults/own-faults.js';
import { isMarked } from '../core/marks/record.js';
import { plural } from '../core/text.js';
import type { Context } from './context.js';

/** Starts the workflow of each node that needs one and has none, and the breaker's. */
export async function sweep({ store, temporal, nodes, breaker, policy }: Context): Promise<string> {
  const { conditions } = policy();
  const showing = [...nodes.objects.values()].filter(
    (node) => isMarked(node) || faultyConditions(node, conditions).length > 0,
  );
  // A node with a permit has an open episode, or the review below takes the permit back.
  const needed = new Set([...(await store.ledgers.openNames()), ...showing.map((node) => node.metadata.name)]);

  const running = new Set<string>();
  const query = `WorkflowType = '${NODE_WORKFLOW}' AND ExecutionStatus = 'Running'`;
  for await (const { workflowId } of temporal.workflow.list({ query })) running.add(workflowId);

  const stranded = [...needed].filter((node) => !running.has(nodeWorkflowId(node)));
  await store.wakes.add(stranded, 'the sweep found no running workflow');
  await breaker.handle.review();
  return `${plural(stranded.length, 'workflow')} restarted`;
}
