import { setTimeout as sleep } from 'node:timers/promises';
import { WorkflowNotFoundError, type Client } from '@temporalio/client';
import { nodeWorkflowId } from '../../../contract/node.js';
import type { Node } from '../../../core/kubernetes.js';
import { isMarked } from '../../../core/marks/record.js';
import type { NodeView } from '../../../core/view.js';
import type { Kube } from '../../../platform/kube/api.js';
import { nodePath } from '../../../platform/kube/paths.js';

export interface Leftover extends Pick<NodeView, 'node' | 'phase' | 'waitingFor'> {
  marked: boolean;
  workflowOpen: boolean;
}

interface Sources {
  kube: Kube;
  temporal: Client;
  look: (node: string) => Promise<NodeView>;
}

const SETTLE_TIMEOUT_MS = 60_000;
const POLL_MS = 200;

/** The nodes that keep marks or a workflow. Those with no fault left get time to lose them. */
export async function findLeftovers(names: string[], { kube, temporal, look }: Sources): Promise<Leftover[]> {
  const deadline = Date.now() + SETTLE_TIMEOUT_MS;
  const leftovers: Leftover[] = [];
  for (const node of names) {
    for (;;) {
      const { phase, waitingFor, faults } = await look(node);
      const workflowOpen = await isRunning(temporal, nodeWorkflowId(node));
      const object = await kube.find<Node>(nodePath(node));
      const marked = object !== undefined && (isMarked(object) || object.spec.unschedulable === true);
      if (!marked && !workflowOpen && phase === 'healthy') break;
      if (faults.length > 0 || Date.now() > deadline) {
        leftovers.push({ node, phase, waitingFor, marked, workflowOpen });
        break;
      }
      await sleep(POLL_MS);
    }
  }
  return leftovers;
}

async function isRunning(temporal: Client, workflowId: string): Promise<boolean> {
  try {
    return (await temporal.workflow.getHandle(workflowId).describe()).status.name === 'RUNNING';
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return false;
    throw error;
  }
}
