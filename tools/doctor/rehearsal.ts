import { providerFor } from '../../activities/providers/index.js';
import { SAMPLE_VALUES } from '../../config/go-template/inputs.js';
import { bootIdOf, type Node } from '../../core/kubernetes.js';
import type { Policy, Task } from '../../core/policy.js';
import type { ProviderRequest } from '../../core/repair/request.js';
import { lookupsIn } from '../../core/template.js';
import type { Kube } from '../../platform/kube/api.js';
import { KubeError } from '../../platform/kube/errors.js';
import { fail, ok, warn, type Verdict } from './finding.js';
import { sampleNode } from './sample-node.js';

const NAME = 'lazaret-doctor';
const DEADLINE_MS = 30_000;
const WORKERS = '!node-role.kubernetes.io/control-plane';

export interface Stage {
  kube: Kube;
  policy: Policy;
  namespace: string;
  node: Node | undefined;
}

/** Webhooks refuse a request for a node that does not exist, so it names one of those that are most likely to break. */
export async function nodeToRehearseOn(kube: Kube): Promise<Node | undefined> {
  return (await sampleNode(kube, `${WORKERS},nvidia.com/gpu.present=true`)) ?? sampleNode(kube, WORKERS);
}

/** Sends the task's request as a dry run. Undefined if its provider has no such thing. */
export async function rehearse(task: Task, { kube, policy, namespace, node }: Stage): Promise<Verdict | undefined> {
  const request = sampleRequest(task, namespace, node);
  const provider = providerFor(request);
  if (!provider.rehearse) return undefined;
  if (!node) return warn('its request was not tried, since these credentials find no worker Node');
  const dryRun = `a dry run of its request for ${node.metadata.name}`;
  try {
    const declined = await provider.rehearse(request, {
      kube,
      policy: () => policy,
      signal: AbortSignal.timeout(DEADLINE_MS),
    });
    return declined ? warn(`${dryRun} tells nothing: ${declined.why}`) : ok(`${dryRun} is accepted`);
  } catch (error) {
    if (!(error instanceof KubeError)) throw error;
    // With --account, whoever asks may lack a permission that the account has.
    const notPermitted = error.code === 403 && !error.fromAdmission && error.detail.includes(' cannot ');
    return notPermitted
      ? warn(`${dryRun} is not permitted: ${error.detail}`)
      : fail(`${dryRun} fails: ${error.detail}`);
  }
}

function sampleRequest(task: Task, namespace: string, node: Node | undefined): ProviderRequest {
  return {
    purpose: 'repair',
    action: NAME,
    task,
    faultIds: [],
    number: 1,
    name: NAME,
    episode: 1,
    state: 'intended',
    createdAt: Date.now(),
    wasReady: true,
    values: {
      ...SAMPLE_VALUES,
      lookups: Object.fromEntries(
        lookupsIn(task).map(({ variable, key }) => [variable, node?.metadata.labels?.[key] ?? 'sample']),
      ),
      name: NAME,
      namespace,
      node: node?.metadata.name ?? '',
      nodeUid: node?.metadata.uid ?? '',
      providerId: node?.spec.providerID ?? '',
      bootId: node ? bootIdOf(node) : '',
      action: NAME,
      agent: NAME,
    },
  };
}
