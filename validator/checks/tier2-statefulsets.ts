import { conditionOf, type KubeObject } from '../../core/kubernetes.js';
import { matchesGlob } from '../../core/selector.js';
import type { ValidationSettings } from '../../core/validation.js';
import type { Check, Run } from '../check.js';
import { byValue, fail, gather, notApplicable, pass, some, unknown, warn, type Finding } from '../finding.js';
import { containersOf, isServing, nameOf, PODS, startErrorOf, type FullPod } from '../objects.js';

interface StatefulSet extends KubeObject {
  spec: { replicas?: number; updateStrategy?: { type?: string } };
  status?: { currentRevision?: string; updateRevision?: string };
}

const STATEFUL_SETS = { apiVersion: 'apps/v1', plural: 'statefulsets' };
const SMALLEST_QUORUM = 3;
const TOO_MANY_RESTARTS = 3;

export const tier2StatefulSets: Check = {
  role: 'control-plane',
  critical: true,
  async inspect(run) {
    const { cluster, settings } = run;
    if (settings.namespaces.length === 0) {
      return notApplicable('no namespaces are set', 'list them in validation.namespaces');
    }
    const seen: StatefulSet[] = [];
    const findings = await gather(
      settings.namespaces.map(async (namespace) => {
        const sets = await cluster.list<StatefulSet>({ ...STATEFUL_SETS, namespace });
        seen.push(...sets);
        return gather(sets.filter((set) => needsQuorum(set, settings)).map((set) => judge(set, run)));
      }),
    );
    if (findings.length > 0) return findings;
    const unclear = seen.filter((set) => sizeOf(set) >= SMALLEST_QUORUM).map(nameOf);
    if (unclear.length === 0) return pass('no StatefulSet needs a quorum');
    return unknown(
      `an even size does not tell whether these need a quorum: ${some(unclear)}`,
      'list those that do in validation.quorumComponents, or add tier2_statefulsets to validation.skip',
    );
  },
};

function sizeOf(set: StatefulSet): number {
  return set.spec.replicas ?? 1;
}

function needsQuorum(set: StatefulSet, { quorumComponents }: ValidationSettings): boolean {
  const names = [set.metadata.name, set.metadata.labels?.['app.kubernetes.io/name'] ?? set.metadata.name];
  const known = quorumComponents.some((glob) => names.some((name) => matchesGlob(glob, name)));
  return known || (sizeOf(set) >= SMALLEST_QUORUM && sizeOf(set) % 2 === 1);
}

async function judge(set: StatefulSet, { cluster, settings }: Run): Promise<Finding> {
  const { namespace, name, uid } = set.metadata;
  const size = sizeOf(set);
  if (size === 0) return fail(`${nameOf(set)} is scaled to zero`, 'scale it up');
  if (size < SMALLEST_QUORUM && settings.highAvailability !== 'none') {
    const remedy = `scale it to ${SMALLEST_QUORUM}, or set validation.highAvailability to none`;
    return fail(`${nameOf(set)} is too small to survive the loss of a node`, remedy);
  }

  const pods = (await cluster.list<FullPod>({ ...PODS, namespace })).filter(({ metadata }) =>
    metadata.ownerReferences?.some((owner) => owner.uid === uid),
  );
  const ready = pods.filter(isServing);
  const shared = byValue(ready.map(({ metadata, spec }) => [metadata.name, spec.nodeName ?? '']));
  const [node, neighbours] = shared.find(([, names]) => names.length > 1) ?? [];
  if (neighbours) {
    return fail(`${nameOf(set)} has ${some(neighbours)} on one node, ${node}`, 'spread them with pod anti-affinity');
  }
  if (ready.length >= size) return pass(`${nameOf(set)} is Ready on distinct nodes`);

  const state = `${nameOf(set)} has ${ready.length} of ${size} pods Ready`;
  const describe = `kubectl -n ${namespace} describe statefulset ${name}, and its pods, shows why`;
  if (ready.length < size - 1 || ready.length === 0 || !isRolling(set)) return fail(state, describe);
  const stall = pods.map((pod) => stallOf(pod, set)).find(Boolean);
  if (stall) return fail(`${state}, and its rollout has stalled: ${stall}`, describe);
  return warn(`${state} during a rollout`, `kubectl -n ${namespace} rollout status statefulset ${name} follows it`);
}

/** Under OnDelete the revisions may differ for ever, with nothing at work to bring a pod back. */
function isRolling({ spec, status }: StatefulSet): boolean {
  return spec.updateStrategy?.type !== 'OnDelete' && status?.currentRevision !== status?.updateRevision;
}

function stallOf(pod: FullPod, set: StatefulSet): string | undefined {
  const { name, labels, deletionTimestamp } = pod.metadata;
  if (isServing(pod) || deletionTimestamp) return undefined;
  const startError = startErrorOf(pod);
  if (startError) return `${name} is in ${startError}`;
  if (conditionOf(pod, 'PodScheduled')?.reason === 'Unschedulable') return `${name} cannot be scheduled`;
  if (containersOf(pod).some(({ restartCount = 0 }) => restartCount >= TOO_MANY_RESTARTS)) {
    return `${name} keeps restarting`;
  }
  const outdated = labels?.['controller-revision-hash'] !== set.status?.updateRevision;
  return outdated ? `${name} is down on the old revision` : undefined;
}
