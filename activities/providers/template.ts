import { conditionOf, isReady, type Resource } from '../../core/kubernetes.js';
import { hasRebooted } from '../../core/repair/lifecycle.js';
import { timeText } from '../../core/status.js';
import { collectionOf } from '../../platform/kube/discovery.js';
import { pathOf, type Collection } from '../../platform/kube/paths.js';
import { describeCondition, machineOf, REQUEST_LABEL, requestLabels } from './objects.js';
import { Refused, type RequestFor, type Provider, type Tools } from './provider.js';

const TIMED_OUT = 'remediation.medik8s.io/nhc-timed-out';

/** The external remediation contract of medik8s: from an `XTemplate`, an `X` that is named after the node. */
export const template: Provider<'template'> = {
  async send(request, tools) {
    const { kube, signal } = tools;
    const { apiVersion, kind, name } = request.task.templateRef;
    const source = await kube.get<Resource>(pathOf(await homeOf(kind, request, tools), name), { signal });
    const created = await kube.createOnce(
      pathOf(await homeOf(remediationKind(request), request, tools)),
      {
        apiVersion,
        kind: remediationKind(request),
        metadata: { name: request.values.node, labels: requestLabels(request) },
        spec: (source.spec?.template as { spec?: object } | undefined)?.spec ?? {},
      },
      { signal },
    );
    if (!created && !(await findOurs(request, tools))) {
      throw new Refused(`someone else already has a ${remediationKind(request)} for this node`);
    }
  },

  async observe(request, tools) {
    const ours = await findOurs(request, tools);
    if (!ours) return { state: 'absent' };
    const verdict = conditionOf(ours.remediation, 'Succeeded');
    if (verdict?.status === 'False') return { state: 'failed', why: describeCondition(verdict) };
    if (verdict) return { state: verdict.status === 'True' ? 'succeeded' : 'running' };
    // The condition is optional. Without it, only the Node can tell.
    const node = await machineOf(request, tools);
    return { state: node && isReady(node) && hasRebooted(request, node) ? 'succeeded' : 'running' };
  },

  async withdraw(request, tools) {
    const { kube, signal } = tools;
    const ours = await findOurs(request, tools);
    if (!ours || ours.remediation.metadata.deletionTimestamp) return;
    const { uid } = ours.remediation.metadata;
    if (request.state === 'failed' && request.finishedAt === undefined) {
      // Remediators take this as the signal to stop.
      await kube.patch(
        ours.path,
        { metadata: { uid, annotations: { [TIMED_OUT]: timeText(Date.now()) } } },
        { signal },
      );
    }
    await kube.remove(ours.path, { preconditions: { uid } }, { signal });
  },
};

function remediationKind({ task }: RequestFor<'template'>): string {
  return task.templateRef.kind.replace(/Template$/, '');
}

function homeOf(kind: string, { task, values }: RequestFor<'template'>, { kube, signal }: Tools): Promise<Collection> {
  return collectionOf(kube, task.templateRef.apiVersion, kind, task.templateRef.namespace ?? values.namespace, signal);
}

async function findOurs(
  request: RequestFor<'template'>,
  tools: Tools,
): Promise<{ remediation: Resource; path: string } | undefined> {
  const path = pathOf(await homeOf(remediationKind(request), request, tools), request.values.node);
  const remediation = await tools.kube.find<Resource>(path, { signal: tools.signal });
  return remediation?.metadata.labels?.[REQUEST_LABEL] === request.name ? { remediation, path } : undefined;
}
