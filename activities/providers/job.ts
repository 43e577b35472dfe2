import { deletionDeadline, hasFinished } from '../../core/drain/pods.js';
import { isReady, type Condition, type Node, type Pod, type Resource } from '../../core/kubernetes.js';
import { hasRebooted, type Observation } from '../../core/repair/lifecycle.js';
import type { ProviderRequest } from '../../core/repair/request.js';
import { fillTemplate, type TemplateValues } from '../../core/template.js';
import { pathOf, podPath, type Collection } from '../../platform/kube/paths.js';
import { removePod } from '../../platform/kube/pods.js';
import {
  describeCondition,
  machineOf,
  metadataFor,
  REQUEST_LABEL,
  requestLabels,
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
  async send(request, { kube, signal }) {
    const manifest = fillTemplate(request.task.template, request.values);
    const { template: pod = {}, ...spec } = manifest.spec as JobSpec;
    const { containers, initContainers } = (request.task.template.spec as JobSpec).template?.spec ?? {};
    const template = {
      metadata: { ...pod.metadata, labels: { ...pod.metadata?.labels, ...requestLabels(request) } },
      spec: {
        tolerations: [{ operator: 'Exists' }],
        ...pod.spec,
        ...fillTemplate({ containers, initContainers }, withoutExpansion(request.values)),
        nodeName: request.values.node,
        restartPolicy: 'Never',
      },
    };
    // A second pod would be a second repair.
    const once = { backoffLimit: 0, completions: 1, parallelism: 1 };
    const body = {
      metadata: metadataFor(request, manifest.metadata as TemplateMetadata | undefined),
      spec: {
        ttlSecondsAfterFinished: KEEP_FINISHED_SECONDS,
        ...once,
        ...spec,
        ...(request.purpose === 'repair' && once),
        template,
      },
    };
    await kube.createOnce(pathOf(jobsOf(request)), body, { signal });
  },

  async observe(request, tools) {
    const found = await tools.kube.find<Resource>(pathOf(jobsOf(request), request.name), { signal: tools.signal });
    if (!found || found.metadata.deletionTimestamp)
      return { state: (await mayStillRun(request, found, tools)) ? 'running' : 'absent' };
    const end = found.status?.conditions?.find(
      ({ type, status }) => ['Complete', 'Failed'].includes(type) && status === 'True',
    );
    if (!end) return { state: 'running' };
    if (request.effect === 'reboot') return judgeReboot(request, end, await machineOf(request, tools));
    return end.type === 'Complete' ? { state: 'succeeded' } : { state: 'failed', why: describeCondition(end) };
  },

  async withdraw(request, tools) {
    const { kube, signal } = tools;
    // In the foreground, the Job stays until its pod is gone.
    await kube.remove(pathOf(jobsOf(request), request.name), { propagationPolicy: 'Foreground' }, { signal });
    // A Job that someone else deleted may have left its pod behind.
    for (const pod of await livePodsOf(request, tools)) {
      if (!pod.metadata.deletionTimestamp) await removePod(kube, pod, 'delete', signal);
    }
  },
};

/** An unreachable node never confirms a deletion. Its kubelet will not start a deleted pod, so the ladder may go on. */
async function mayStillRun(request: ProviderRequest, deleted: Resource | undefined, tools: Tools): Promise<boolean> {
  const pods = await livePodsOf(request, tools);
  if (!deleted && pods.length === 0) return false;
  const node = await machineOf(request, tools);
  return node !== undefined && (isReady(node) || pods.some((pod) => Date.now() < deletionDeadline(pod)));
}

async function livePodsOf({ name, values }: ProviderRequest, { kube, signal }: Tools): Promise<Pod[]> {
  const query = { labelSelector: `${REQUEST_LABEL}=${name}` };
  return (await kube.list<Pod>(podPath(values.namespace), { query, signal })).filter((pod) => !hasFinished(pod));
}

/** The kubelet expands `$(NAME)` in a container's command and environment, and reads `$$` as `$`. */
function withoutExpansion(values: TemplateValues): TemplateValues {
  return JSON.parse(JSON.stringify(values).replaceAll('$', () => '$$')) as TemplateValues;
}

/** The shutdown may kill the very pod that asked for it, so the boot ID tells more than the Job does. */
function judgeReboot(request: ProviderRequest, end: Condition, node: Node | undefined): Observation {
  if (!node || !isReady(node)) return { state: 'running' };
  if (hasRebooted(request, node)) return { state: 'succeeded' };
  const stayedUp =
    Date.now() - Date.parse(end.lastTransitionTime ?? '') > Math.min(SHUTDOWN_MS, request.task.timeout / 4);
  return end.type === 'Failed' && stayedUp ? { state: 'failed', why: describeCondition(end) } : { state: 'running' };
}

function jobsOf({ values }: ProviderRequest): Collection {
  return { apiVersion: 'batch/v1', plural: 'jobs', namespace: values.namespace };
}
