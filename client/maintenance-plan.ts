/** Checks what is asked of a new maintenance, and finds its nodes. */
import { timeText } from '../core/duration.js';
import type { Node, Pod } from '../core/kubernetes.js';
import { MAX_NODES, MAX_PARALLEL, type MaintenanceTerms } from '../core/maintenance/maintenance.js';
import type { Plan } from '../core/maintenance/preview.js';
import { isWork, lineUp, type Candidate } from '../core/maintenance/running-order.js';
import type { Policy } from '../core/policy.js';
import { refusalOfAction } from '../core/repair/ladder.js';
import { checkSelector } from '../core/selector.js';
import { clip, listSome } from '../core/text.js';
import type { Kube } from '../platform/kube/api.js';
import { nodePath, podPath } from '../platform/kube/paths.js';

/** With both `nodes` and `selector`, each named node must be selected. Times are epoch milliseconds. */
export interface MaintenanceRequest extends Partial<Omit<MaintenanceTerms, 'justInTime'>> {
  name: string;
  action: string;
  reason: string;
  nodes?: string[];
}

export interface Cluster {
  kube: Kube;
  policy: Policy;
}

const NAME = /^[a-z0-9]([\w.-]{0,61}[a-z0-9])?$/i;

export async function planMaintenance(request: MaintenanceRequest, { kube, policy }: Cluster): Promise<Plan> {
  const terms = checkedTerms(request);
  const candidates = await findNodes(request, kube);
  for (const { node } of candidates.values()) {
    const refusal = refusalOfAction(terms.action, policy, node);
    if (refusal) throw new Error(`${node.metadata.name}: ${refusal}`);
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

function checkedTerms(request: MaintenanceRequest): MaintenanceTerms {
  const { name, action, reason, selector, maxParallel = 1, maxFailures = 0, notBefore, deadline } = request;
  if (!NAME.test(name))
    throw new Error(
      `${clip(JSON.stringify(name), 80)} is not a valid name; use up to 63 letters, digits, dots and dashes`,
    );
  if (!Number.isInteger(maxParallel) || maxParallel < 1 || maxParallel > MAX_PARALLEL)
    throw new Error(`from 1 to ${MAX_PARALLEL} nodes can go at a time`);
  if (!Number.isInteger(maxFailures) || maxFailures < 0) throw new Error('the failures to allow are a whole number');
  const earliest = Math.max(Date.now(), notBefore ?? 0);
  if (deadline !== undefined && !(deadline > earliest))
    throw new Error(`the deadline must be after the start, which is at ${timeText(earliest)}`);
  return { name, action, reason, selector, maxParallel, maxFailures, notBefore, deadline };
}

async function findNodes(
  { nodes = [], selector = '' }: MaintenanceRequest,
  kube: Kube,
): Promise<Map<string, Candidate>> {
  if (nodes.length === 0 && !selector.trim()) throw new Error('name the nodes, or give a selector');
  checkSelector(selector);
  const named = new Set(nodes);
  const tooMany = new Error(`a maintenance can have at most ${MAX_NODES} nodes`);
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
    throw new Error(
      `the cluster has no node ${listSome(missing, 5)}${selector && ` with ${selector}`}; kubectl get nodes lists them`,
    );
  if (found.size === 0) throw new Error(`${selector} covers no node; kubectl get nodes --show-labels lists the labels`);
  return found;
}

/** Nodes are large, and a fleet has thousands. */
function essentials({ metadata, status }: Node): Node {
  const { name, uid, resourceVersion, creationTimestamp, labels } = metadata;
  const conditions = status?.conditions?.filter(({ type }) => type === 'Ready');
  return { metadata: { name, uid, resourceVersion, creationTimestamp, labels }, spec: {}, status: { conditions } };
}
