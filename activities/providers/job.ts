import { deletionDeadline, hasFinished } from '../../core/drain/pods.js';
import { isReady, type Condition, type Node, type Pod, type Resource } from '../../core/kubernetes.js';
import { hasRebooted, type Observation } from '../../core/repair/lifecycle.js';
import type { Order } from '../../core/repair/request.js';
import { fillTemplate, type TemplateValues } from '../../core/template.js';
import { pathOf, podPath, type Collection } from '../../platform/kube/paths.js';
import { removePod } from '../../platform/kube/pods.js';
import {
  describeCondition,
  machineOf,
  metadataFor,
  ORDER_LABEL,
  orderLabels,
  type TemplateMetadata,
} from './objects.js';
import type { Provider, Tools } from './provider.js';

interface JobSpec {
  template?: { metadata?: TemplateMetadata; spec?: { containers?: object[]; initContainers?: object[] } };
}

const KEEP_FINISHED_SECONDS = 86_400;
const SHUTDOWN_MS = 120_000;

/** A Kubernetes Job on the node itself. It always runs in Lazaret's namespace, where drains know it for ours. */
export const job: Provider<'job'> = {
  async request(order, { kube, signal }) {
    const manifest = fillTemplate(order.task.template, order.values);
    const { template: pod = {}, ...spec } = manifest.spec as JobSpec;
    const { containers, initContainers } = (order.task.template.spec as JobSpec).template?.spec ?? {};
    const template = {
      metadata: { ...pod.metadata, labels: { ...pod.metadata?.labels, ...orderLabels(order) } },
      spec: {
        tolerations: [{ operator: 'Exists' }],
        ...pod.spec,
        ...fillTemplate({ containers, initContainers }, withoutExpansion(order.values)),
        nodeName: order.values.node,
        restartPolicy: 'Never',
      },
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

  async observe(order, tools) {
    const found = await tools.kube.find<Resource>(pathOf(jobsOf(order), order.name), { signal: tools.signal });
    if (!found || found.metadata.deletionTimestamp)
      return { state: (await mayStillRun(order, found, tools)) ? 'running' : 'absent' };
    const end = found.status?.conditions?.find(
      ({ type, status }) => ['Complete', 'Failed'].includes(type) && status === 'True',
    );
    if (!end) return { state: 'running' };
    if (order.effect === 'reboot') return judgeReboot(order, end, await machineOf(order, tools));
    return end.type === 'Complete' ? { state: 'succeeded' } : { state: 'failed', why: describeCondition(end) };
  },

  async withdraw(order, tools) {
    const { kube, signal } = tools;
    // In the foreground, the Job stays until its pod is gone.
    await kube.remove(pathOf(jobsOf(order), order.name), { propagationPolicy: 'Foreground' }, { signal });
    // A Job that someone else deleted may have left its pod behind.
    for (const pod of await livePodsOf(order, tools)) {
      if (!pod.metadata.deletionTimestamp) await removePod(kube, pod, 'delete', signal);
    }
  },
};

/** An unreachable node never confirms a deletion. Its kubelet will not start a deleted pod, so the ladder may go on. */
async function mayStillRun(order: Order, deleted: Resource | undefined, tools: Tools): Promise<boolean> {
  const pods = await livePodsOf(order, tools);
  if (!deleted && pods.length === 0) return false;
  const node = await machineOf(order, tools);
  return node !== undefined && (isReady(node) || pods.some((pod) => Date.now() < deletionDeadline(pod)));
}

async function livePodsOf({ name, values }: Order, { kube, signal }: Tools): Promise<Pod[]> {
  const query = { labelSelector: `${ORDER_LABEL}=${name}` };
  return (await kube.list<Pod>(podPath(values.namespace), { query, signal })).filter((pod) => !hasFinished(pod));
}

/** The kubelet expands `$(NAME)` in a container's command and environment, and reads `$$` as `$`. */
function withoutExpansion(values: TemplateValues): TemplateValues {
  return JSON.parse(JSON.stringify(values).replaceAll('$', () => '$$')) as TemplateValues;
}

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
