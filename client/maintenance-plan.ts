/** Checks what is asked of a new maintenance, and finds its nodes. */
import { timeText } from '../core/duration.js';
import type { Node, Pod } from '../core/kubernetes.js';
import { MAX_NODES, type MaintenanceTerms } from '../core/maintenance/maintenance.js';
import type { Plan } from '../core/maintenance/preview.js';
import { isWork, lineUp, type Candidate } from '../core/maintenance/running-order.js';
import type { Policy } from '../core/policy.js';
import { refusalOfAction } from '../core/repair/ladder.js';
import { listSome } from '../core/text.js';
import type { Kube } from '../platform/kube/api.js';
import { nodePath, podPath } from '../platform/kube/paths.js';
import { OperationError } from './errors.js';

/** With both `nodes` and `selector`, each named node must be selected. */
export interface MaintenanceRequest extends MaintenanceTerms {
  nodes?: string[];
}

export interface Surroundings {
  kube: Kube;
  policy: Policy;
}

export async function planMaintenance(
  { nodes = [], ...terms }: MaintenanceRequest,
  { kube, policy }: Surroundings,
): Promise<Plan> {
  const earliest = Math.max(Date.now(), terms.notBefore ?? 0);
  if ((terms.deadline ?? Infinity) <= earliest)
    throw new OperationError('invalid', `the deadline must be after the start, which is at ${timeText(earliest)}`);
  const candidates = await findNodes(nodes, terms.selector ?? '', kube);
  for (const { node } of candidates.values()) {
    const refusal = refusalOfAction(terms.action, policy, node);
    if (refusal) throw new OperationError('invalid', `${node.metadata.name}: ${refusal}`);
  }
  for await (const { items } of kube.pages<Pod>(podPath(), {
    query: { fieldSelector: 'status.phase!=Succeeded,status.phase!=Failed' },
  })) {
    for (const pod of items) {
      const candidate = candidates.get(pod.spec.nodeName ?? '');
      if (candidate && isWork(pod, policy)) candidate.pods++;
    }
  }
  return { terms, candidates, members: lineUp([...candidates.values()], policy, Date.now()) };
}

async function findNodes(nodes: string[], selector: string, kube: Kube): Promise<Map<string, Candidate>> {
  if (nodes.length === 0 && !selector) throw new OperationError('invalid', 'name the nodes, or give a selector');
  const named = new Set(nodes);
  const tooMany = new OperationError('invalid', `a maintenance can have at most ${MAX_NODES} nodes`);
  if (named.size > MAX_NODES) throw tooMany;

  const found = new Map<string, Candidate>();
  for await (const { items } of kube.pages<Node>(nodePath(), { query: { labelSelector: selector } })) {
    for (const node of items)
      if (named.size === 0 || named.has(node.metadata.name))
        found.set(node.metadata.name, { node: essentials(node), pods: 0 });
    if (found.size > MAX_NODES) throw tooMany;
  }
  const missing = [...named].filter((name) => !found.has(name));
  if (missing.length > 0)
    throw new OperationError(
      'not-found',
      `the cluster has no node ${listSome(missing, 5)}${selector && ` with ${selector}`}; kubectl get nodes lists them`,
    );
  if (found.size === 0)
    throw new OperationError(
      'not-found',
      `${selector} covers no node; kubectl get nodes --show-labels lists the labels`,
    );
  return found;
}

/** Nodes are large, and a fleet has thousands. */
function essentials({ metadata, status }: Node): Node {
  const { name, uid, resourceVersion, creationTimestamp, labels } = metadata;
  const conditions = status?.conditions?.filter(({ type }) => type === 'Ready');
  return { metadata: { name, uid, resourceVersion, creationTimestamp, labels }, spec: {}, status: { conditions } };
}
