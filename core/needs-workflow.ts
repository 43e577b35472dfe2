import { faultyConditions } from './faults/own-faults.js';
import type { Node } from './kubernetes.js';
import { isHeldByNvsentinel } from './marks/nvsentinel.js';
import { isMarked } from './marks/record.js';
import type { Policy } from './policy.js';

/** Whether the Node itself shows that it needs a workflow, even if it has no ledger. */
export function needsWorkflow(node: Node, { conditions }: Policy): boolean {
  return isMarked(node) || isHeldByNvsentinel(node) || faultyConditions(node, conditions).length > 0;
}
