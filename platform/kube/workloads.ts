/** The workloads that a drain of some nodes would hit, and what that would cost each. */
import PQueue from 'p-queue';
import { reasonToLeave } from '../../core/drain/pods.js';
import type { Pod, Resource } from '../../core/kubernetes.js';
import type { DrainSettings } from '../../core/policy.js';
import { costText } from '../../core/reasons/workloads.js';
import { compareText } from '../../core/text.js';
import { costByPod, policySourceOf, type Cost, type WorkloadOnNodes } from '../../core/workloads/eviction-cost.js';
import { membershipOf } from '../../core/workloads/membership.js';
import { workloadName, type Workload } from '../../core/workloads/workload.js';
import type { Kube } from './api.js';
import { KubeError } from './errors.js';
import { pathOf, podPath } from './paths.js';
import { onNode } from './pods.js';

type Verdict = Pick<WorkloadOnNodes, 'eviction' | 'why'>;

/** For more nodes than this, one list of all pods is cheaper than one for each. */
const LISTED_ONE_BY_ONE = 20;
const READS_AT_ONCE = 10;

export async function workloadsOn(kube: Kube, nodes: string[], settings: DrainSettings): Promise<WorkloadOnNodes[]> {
  const found = new Map<string, { workload: Workload; nodes: Set<string | undefined>; verdicts: Promise<Verdict>[] }>();
  const reader = new PolicyReader(kube);
  for await (const pod of podsOnAll(kube, nodes)) {
    const workload = reasonToLeave(pod, settings, '') ? undefined : membershipOf(pod, settings.workloads)?.workload;
    if (!workload) continue;
    const entry = found.get(workloadName(workload)) ?? { workload, nodes: new Set(), verdicts: [] };
    found.set(workloadName(workload), entry);
    entry.nodes.add(pod.spec.nodeName);
    entry.verdicts.push(reader.verdictOn(pod, workload));
  }
  const sorted = [...found].sort(([a], [b]) => compareText(a, b));
  return Promise.all(
    sorted.map(async ([, { workload, nodes: on, verdicts }]) => {
      const all = await Promise.all(verdicts);
      const worst = all.find(({ eviction }) => eviction === 'costly') ?? all.find(({ why }) => why);
      return { ...workload, nodes: on.size, eviction: 'free' as const, ...worst };
    }),
  );
}

async function* podsOnAll(kube: Kube, nodes: string[]): AsyncGenerator<Pod> {
  const wanted = new Set<string | undefined>(nodes);
  for (const query of nodes.length > LISTED_ONE_BY_ONE ? [{}] : nodes.map(onNode)) {
    for await (const page of kube.pages<Pod>(podPath(), { query })) {
      yield* page.items.filter(({ spec }) => wanted.has(spec.nodeName));
    }
  }
}

/** Reads each object that holds a failure policy once. */
class PolicyReader {
  private readonly queue = new PQueue({ concurrency: READS_AT_ONCE });
  private readonly specs = new Map<string, Promise<object>>();

  constructor(private readonly kube: Kube) {}

  async verdictOn(pod: Pod, workload: Workload): Promise<Verdict> {
    const source = policySourceOf(pod);
    if (!source) return verdictOf(costByPod(pod, workload));
    const path = pathOf({ ...source, namespace: workload.namespace }, source.name);
    const spec = this.specs.get(path) ?? this.queue.add(async () => (await this.kube.get<Resource>(path)).spec ?? {});
    this.specs.set(path, spec);
    try {
      return verdictOf(source.costOf(await spec));
    } catch (error) {
      if (!(error instanceof KubeError)) throw error;
      return { eviction: 'unknown', why: `has a failure policy that cannot be read: ${error.detail}` };
    }
  }
}

function verdictOf(cost: Cost | 'unknown' | undefined): Verdict {
  if (cost === 'unknown') return { eviction: 'unknown', why: 'has a controller whose failure handling is not known' };
  return cost ? { eviction: 'costly', why: costText(cost) } : { eviction: 'free' };
}
