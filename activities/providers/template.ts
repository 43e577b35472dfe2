import { timeText } from '../../core/duration.js';
import type { Node, Resource } from '../../core/kubernetes.js';
import { collectionOf } from '../../platform/kube/discovery.js';
import { nodePath, pathOf, type Collection } from '../../platform/kube/paths.js';
import { REHEARSAL, REQUEST_LABEL, requestAnnotations, requestLabels, STRICT } from './objects.js';
import type { Provider, RequestFor, Tools } from './provider.js';
import { hasActed, isCordonedByRemediator, readRemediation } from './remediators.js';

const TIMED_OUT = 'remediation.medik8s.io/nhc-timed-out';

/** The external remediation contract of medik8s: from an `XTemplate`, an `X` that is named after the node. */
export const template: Provider<'template'> = {
  async send(request, tools) {
    const path = pathOf(await homeOf(remediationKind(request), request, tools));
    const created = await tools.kube.createOnce(path, await bodyOf(request, tools), {
      query: STRICT,
      signal: tools.signal,
    });
    return created || (await find(request, tools)).isOurs ? undefined : { state: 'busy', why: someoneElses(request) };
  },

  async observe(request, tools) {
    const { remediation, isOurs } = await find(request, tools);
    if (!remediation) return { state: 'absent' };
    if (!isOurs)
      return request.stall?.state === 'busy' ? { state: 'busy', why: someoneElses(request) } : { state: 'absent' };
    const node = await tools.kube.find<Node>(nodePath(request.values.node), { signal: tools.signal });
    // With no Node to clean up, a remediator never drops its finalizer.
    if (!node && remediation.metadata.deletionTimestamp) return { state: 'absent' };
    const seen = readRemediation(remediation, request, node);
    // A remediator acts until its object is gone, whatever it has reported.
    if (request.withdrawal) return hasActed(seen) ? { state: 'running' } : { state: 'not-begun' };
    return { ...seen, leftover: true };
  },

  async withdraw(request, tools) {
    const { kube, signal } = tools;
    const { remediation, path, isOurs } = await find(request, tools);
    if (!remediation || !isOurs || remediation.metadata.deletionTimestamp) return;
    const { uid } = remediation.metadata;
    if (request.state !== 'succeeded' && request.finishedAt === undefined) {
      // Remediators take this as the signal to stop.
      await kube.patch(path, { metadata: { uid, annotations: { [TIMED_OUT]: timeText(Date.now()) } } }, { signal });
    }
    await kube.remove(path, { preconditions: { uid } }, { signal });
  },

  async rehearse(request, tools) {
    const path = pathOf(await homeOf(remediationKind(request), request, tools));
    await tools.kube.createOnce(path, await bodyOf(request, tools), { query: REHEARSAL, signal: tools.signal });
  },

  uncordonsOnWithdrawal: (_request, node) => isCordonedByRemediator(node),
};

async function bodyOf(request: RequestFor<'template'>, tools: Tools): Promise<object> {
  const { apiVersion, kind, name } = request.task.templateRef;
  const source = await tools.kube.get<Resource>(pathOf(await homeOf(kind, request, tools), name), {
    signal: tools.signal,
  });
  return {
    apiVersion,
    kind: remediationKind(request),
    metadata: { name: request.values.node, labels: requestLabels(request), annotations: requestAnnotations(request) },
    spec: (source.spec?.template as { spec?: object } | undefined)?.spec ?? {},
  };
}

async function find(
  request: RequestFor<'template'>,
  tools: Tools,
): Promise<{ remediation?: Resource; path: string; isOurs: boolean }> {
  const path = pathOf(await homeOf(remediationKind(request), request, tools), request.values.node);
  const remediation = await tools.kube.find<Resource>(path, { signal: tools.signal });
  return { remediation, path, isOurs: remediation?.metadata.labels?.[REQUEST_LABEL] === request.name };
}

function someoneElses(request: RequestFor<'template'>): string {
  return `someone else already has a ${remediationKind(request)} for this node`;
}

function remediationKind({ task }: RequestFor<'template'>): string {
  return task.templateRef.kind.replace(/Template$/, '');
}

function homeOf(kind: string, { task, values }: RequestFor<'template'>, { kube, signal }: Tools): Promise<Collection> {
  return collectionOf(kube, task.templateRef.apiVersion, kind, task.templateRef.namespace ?? values.namespace, signal);
}
