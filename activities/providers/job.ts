import { isReady, type Condition, type Node, type Resource } from '../../core/kubernetes.js';
import { hasRebooted, type Observation } from '../../core/repair/lifecycle.js';
import type { Order } from '../../core/repair/order.js';
import { fillTemplate } from '../../core/template.js';
import { nodePath, pathOf, type Collection } from '../../kube/paths.js';
import { describeCondition, metadataFor, orderLabels, type TemplateMetadata } from './objects.js';
import type { Provider } from './provider.js';

interface JobSpec {
  template?: { metadata?: TemplateMetadata; spec?: object };
}

const KEEP_FINISHED_SECONDS = 86_400;
const SHUTDOWN_MS = 120_000;

/** A Kubernetes Job on the node itself. It always runs in Lazaret's namespace, where drains know it for ours. */
export const job: Provider<'job'> = {
  async request(order, { kube, signal }) {
    const manifest = fillTemplate(order.task.template, order.values);
    const { template: pod = {}, ...spec } = manifest.spec as JobSpec;
    const template = {
      metadata: { ...pod.metadata, labels: { ...pod.metadata?.labels, ...orderLabels(order) } },
      spec: { tolerations: [{ operator: 'Exists' }], ...pod.spec, nodeName: order.values.node, restartPolicy: 'Never' },
    };
    // A second pod would be a second repair.
    const once = { backoffLimit: 0, completions: 1, parallelism: 1 };
    const body = {
      metadata: metadataFor(order, manifest.metadata as TemplateMetadata | undefined),
      spec: {
        ttlSecondsAfterFinished: KEEP_FINISHED_SECONDS,
        ...once,
        ...spec,
        ...(order.purpose === 'repair' && once),
        template,
      },
    };
    await kube.createOnce(pathOf(jobsOf(order)), body, { signal });
  },

  async observe(order, { kube, signal }) {
    const found = await kube.find<Resource>(pathOf(jobsOf(order), order.name), { signal });
    if (!found) return { state: 'absent' };
    const end = found.status?.conditions?.find(
      ({ type, status }) => ['Complete', 'Failed'].includes(type) && status === 'True',
    );
    if (!end) return { state: 'running' };
    if (order.effect === 'reboot')
      return judgeReboot(order, end, await kube.find<Node>(nodePath(order.values.node), { signal }));
    return end.type === 'Complete' ? { state: 'succeeded' } : { state: 'failed', why: describeCondition(end) };
  },

  async withdraw(order, { kube, signal }) {
    // In the foreground, the Job stays until its pod is gone.
    await kube.remove(pathOf(jobsOf(order), order.name), { propagationPolicy: 'Foreground' }, { signal });
  },
};

/** The shutdown may kill the very pod that asked for it, so the boot ID tells more than the Job does. */
function judgeReboot(order: Order, end: Condition, node: Node | undefined): Observation {
  if (!node || !isReady(node)) return { state: 'running' };
  if (hasRebooted(order, node)) return { state: 'succeeded' };
  const stayedUp =
    Date.now() - Date.parse(end.lastTransitionTime ?? '') > Math.min(SHUTDOWN_MS, order.task.timeout / 4);
  return end.type === 'Failed' && stayedUp ? { state: 'failed', why: describeCondition(end) } : { state: 'running' };
}

function jobsOf({ values }: Order): Collection {
  return { apiVersion: 'batch/v1', plural: 'jobs', namespace: values.namespace };
}
