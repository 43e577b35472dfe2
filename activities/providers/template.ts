import { conditionOf, isReady, type Resource } from '../../core/kubernetes.js';
import { hasRebooted } from '../../core/repair/lifecycle.js';
import { timeText } from '../../core/status.js';
import { collectionOf } from '../../platform/kube/discovery.js';
import { pathOf, type Collection } from '../../platform/kube/paths.js';
import { describeCondition, machineOf, ORDER_LABEL, orderLabels } from './objects.js';
import { Refused, type OrderFor, type Provider, type Tools } from './provider.js';

const TIMED_OUT = 'remediation.medik8s.io/nhc-timed-out';

/** The external remediation contract of medik8s: from an `XTemplate`, an `X` that is named after the node. */
export const template: Provider<'template'> = {
  async request(order, tools) {
    const { kube, signal } = tools;
    const { apiVersion, kind, name } = order.task.templateRef;
    const source = await kube.get<Resource>(pathOf(await homeOf(kind, order, tools), name), { signal });
    const created = await kube.createOnce(
      pathOf(await homeOf(remediationKind(order), order, tools)),
      {
        apiVersion,
        kind: remediationKind(order),
        metadata: { name: order.values.node, labels: orderLabels(order) },
        spec: (source.spec?.template as { spec?: object } | undefined)?.spec ?? {},
      },
      { signal },
    );
    if (!created && !(await findOurs(order, tools))) {
      throw new Refused(`someone else already has a ${remediationKind(order)} for this node`);
    }
  },

  async observe(order, tools) {
    const ours = await findOurs(order, tools);
    if (!ours) return { state: 'absent' };
    const verdict = conditionOf(ours.remediation, 'Succeeded');
    if (verdict?.status === 'False') return { state: 'failed', why: describeCondition(verdict) };
    if (verdict) return { state: verdict.status === 'True' ? 'succeeded' : 'running' };
    // The condition is optional. Without it, only the Node can tell.
    const node = await machineOf(order, tools);
    return { state: node && isReady(node) && hasRebooted(order, node) ? 'succeeded' : 'running' };
  },

  async withdraw(order, tools) {
    const { kube, signal } = tools;
    const ours = await findOurs(order, tools);
    if (!ours || ours.remediation.metadata.deletionTimestamp) return;
    const { uid } = ours.remediation.metadata;
    if (order.state === 'failed' && order.finishedAt === undefined) {
      // Remediators take this as the order to stop.
      await kube.patch(
        ours.path,
        { metadata: { uid, annotations: { [TIMED_OUT]: timeText(Date.now()) } } },
        { signal },
      );
    }
    await kube.remove(ours.path, { preconditions: { uid } }, { signal });
  },
};

function remediationKind({ task }: OrderFor<'template'>): string {
  return task.templateRef.kind.replace(/Template$/, '');
}

function homeOf(kind: string, { task, values }: OrderFor<'template'>, { kube, signal }: Tools): Promise<Collection> {
  return collectionOf(kube, task.templateRef.apiVersion, kind, task.templateRef.namespace ?? values.namespace, signal);
}

async function findOurs(
  order: OrderFor<'template'>,
  tools: Tools,
): Promise<{ remediation: Resource; path: string } | undefined> {
  const path = pathOf(await homeOf(remediationKind(order), order, tools), order.values.node);
  const remediation = await tools.kube.find<Resource>(path, { signal: tools.signal });
  return remediation?.metadata.labels?.[ORDER_LABEL] === order.name ? { remediation, path } : undefined;
}
