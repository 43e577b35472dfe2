import type { KubeObject } from '../../../core/kubernetes.js';
import { Kube, type CallOptions } from '../../../platform/kube/api.js';
import { KubeError } from '../../../platform/kube/errors.js';
import { merge, PROTECTED_LABEL, type Cluster, type Work } from './cluster.js';
import type { Link } from './network.js';
import { SIGNAL, WORK } from './work.js';

interface Call extends CallOptions {
  method: string;
  path: string;
  body?: object;
}

const LOCK = { metadata: { ownerReferences: [{ ...SIGNAL, name: 'an-administrators', uid: 'theirs' }] } };
/** The lock tells all that these would. Their answers are cached by the real time, which no seed governs. */
const JANITOR_LISTS = /\/(rebootnodes|terminatenodes|gpuresets)$/;

/** The real `Kube`, whose connection leads to the cluster in memory. */
export function kubeOver(cluster: Cluster, link: Link): Kube {
  const call = (request: Call): Promise<unknown> =>
    JANITOR_LISTS.test(request.path)
      ? Promise.resolve({ metadata: {}, items: [] })
      : link[request.method === 'GET' ? 'read' : 'write'](() => answer(cluster, request, link.since), request.signal);
  return Object.assign(Object.create(Kube.prototype) as Kube, { connection: { call } });
}

function answer(cluster: Cluster, call: Call, since: number): unknown {
  const [, resource, name = ''] =
    /\/(nodes|pods|works|signals|leases|events)(?:\/([^/]+))?(?:\/eviction|\/status)?$/.exec(call.path) ?? [];
  if (resource === 'nodes') return answerForNode(cluster, name, call, since);
  if (resource === 'pods') return answerForPod(cluster, name, call, since);
  if (resource === 'signals' && call.method !== 'GET' && cluster.janitorDown)
    throw new KubeError("failed calling webhook: the janitor's service has no endpoints", 500);
  if (resource === 'works' || resource === 'signals') return answerForWork(cluster, name, call, since);
  if (resource === 'leases') return { metadata: {}, items: cluster.locked.has(selectedBy(call)) ? [LOCK] : [] };
  if (resource === 'events') return {};
  if (call.path === `/apis/${WORK.apiVersion}`) return { resources: [{ name: 'works', kind: WORK.kind }] };
  if (call.path === `/apis/${SIGNAL.apiVersion}`) return { resources: [{ name: 'signals', kind: SIGNAL.kind }] };
  throw new Error(`the simulated cluster cannot answer ${call.method} ${call.path}`);
}

function answerForNode(cluster: Cluster, name: string, { method, query, body = {} }: Call, since: number): unknown {
  const before = cluster.nodes.get(name) ?? missing(name);
  if (method === 'GET') return before;
  const { resourceVersion = before.metadata.resourceVersion } = (body as KubeObject).metadata;
  if (resourceVersion !== before.metadata.resourceVersion) throw new KubeError('the Node has been modified', 409);
  if (query?.dryRun) return merge(before, body);
  const after = cluster.patchNode(name, body) ?? before;
  cluster.emit('patched', before, after, since);
  return after;
}

/** A pod's name is its UID, so no precondition can fail. */
function answerForPod(cluster: Cluster, name: string, call: Call, since: number): unknown {
  const { method, body = {} } = call;
  if (!name) return { metadata: {}, items: cluster.podsOn(selectedBy(call)) };
  const pod = cluster.pods.get(name) ?? missing(name);
  if (method === 'GET') return pod;
  if (method === 'PATCH') return cluster.patchPod(name, body);
  if (method === 'POST' && pod.metadata.labels?.[PROTECTED_LABEL]) {
    const causes = [{ reason: 'DisruptionBudget', message: 'The disruption budget allows no eviction' }];
    throw new KubeError('the eviction would violate a disruption budget', 429, { details: { causes } });
  }
  cluster.emit('podRemoved', pod, since);
  return 'gracePeriodSeconds' in body && body.gracePeriodSeconds === 0
    ? cluster.patchPod(name, null)
    : cluster.terminatePod(pod);
}

function answerForWork(cluster: Cluster, name: string, { method, query, body }: Call, since: number): unknown {
  if (method === 'POST') {
    const { metadata, spec } = body as KubeObject & { spec: Omit<Work, 'name' | 'phase' | 'version'> };
    if (cluster.requests.has(metadata.name)) throw new KubeError('it exists', 409, { reason: 'AlreadyExists' });
    if (query?.dryRun) return body;
    // The garbage collector removes at once what a Node that is gone owns.
    if (cluster.nodes.get(spec.node)?.metadata.uid !== spec.nodeUid) return body;
    const work: Work = { ...spec, name: metadata.name, phase: 'Pending', version: 0 };
    cluster.requests.set(work.name, work);
    cluster.emit('requested', work, since);
    return body;
  }
  const work = cluster.requests.get(name) ?? missing(name);
  const { phase, conditions } = work;
  const resourceVersion = String(work.version);
  if (method === 'DELETE') {
    const { preconditions } = body as { preconditions?: { resourceVersion: string } };
    if (preconditions && preconditions.resourceVersion !== resourceVersion) throw new KubeError('it has changed', 409);
    cluster.deleteRequest(name);
  }
  const completionTime = phase === 'Succeeded' || phase === 'Failed' ? 'some time ago' : undefined;
  return { metadata: { name, resourceVersion }, status: { phase, conditions, completionTime } };
}

function selectedBy({ query }: Call): string {
  return query?.fieldSelector?.split('=')[1] ?? '';
}

function missing(name: string): never {
  throw new KubeError(`${name} not found`, 404, { details: { name } });
}
