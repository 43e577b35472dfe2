import { hasFinished } from '../../../core/drain/pods.js';
import {
  isReady,
  type Condition,
  type KubeObject,
  type Node,
  type Pod,
  type Resource,
} from '../../../core/kubernetes.js';
import { KubeError } from '../../../platform/kube/errors.js';
import { nodePath, pathOf, podPath } from '../../../platform/kube/paths.js';
import type { Cloud } from './cloud.js';
import { KINDS } from './kinds.js';
import { killPods, podsOn } from './machine.js';
import { KARPENTER_FINALIZER } from './nodes.js';
import { Reporter } from './reporter.js';
import type { Simulation } from './simulation.js';
import { condition } from './status.js';
import type { Task } from './task.js';
import { succeeds } from './verdict.js';

const CLAIMS = KINDS.NodeClaim;
const NODES = { apiVersion: 'v1', plural: 'nodes' };
const ATTACHMENTS = { apiVersion: 'storage.k8s.io/v1', plural: 'volumeattachments' };
const DEADLINE = 'karpenter.sh/nodeclaim-termination-timestamp';
const DISRUPTED = { key: 'karpenter.sh/disrupted', effect: 'NoSchedule' };
const POLL_MS = 250;

/** Karpenter's termination. Deleting a NodeClaim or its Node deletes the other, and neither can report a failure. */
export function startKarpenter(simulation: Simulation, cloud: Cloud): void {
  const claims = simulation.control<Resource>({
    kind: CLAIMS,
    wants: isTerminating,
    async run(task, claim) {
      const name = claim.status?.nodeName;
      const isOurs = (node?: Node): boolean => node !== undefined && node.spec.providerID === claim.status?.providerID;
      if (typeof name === 'string' && isOurs(await task.readNode(name))) {
        // A Node that was added without Karpenter gets the finalizer late, so that it ends in the same way.
        await task.updateNode(name, ({ metadata: { deletionTimestamp, finalizers = [] } }) =>
          deletionTimestamp ? {} : { metadata: { finalizers: [...new Set([...finalizers, KARPENTER_FINALIZER])] } },
        );
        await task.call((kube) => kube.remove(nodePath(name)));
        await task.awaitNode(name, (node) => !isOurs(node));
      }
      await task.setFinalizer(CLAIMS, claim, KARPENTER_FINALIZER, false);
    },
  });

  simulation.controlNodes({
    wants: isTerminating,
    async run(task, node) {
      const { name } = node.metadata;
      const claim = (): Resource | undefined =>
        [...claims.objects.values()].find(({ status }) => status?.providerID === node.spec.providerID);
      const found = claim();
      if (found) await task.call((kube) => kube.remove(pathOf(CLAIMS, found.metadata.name)));
      if (found && !cloud.hasTerminated(node)) {
        const reporter = new Reporter(task, CLAIMS, found);
        const isOverdue = (): boolean => Date.parse(claim()?.metadata.annotations?.[DEADLINE] ?? '') <= Date.now();
        await task.setTaint(name, DISRUPTED, true);
        await drain(task, node, reporter, isOverdue);
        await reporter.write({}, await detachVolumes(task, name, reporter, isOverdue), met('InstanceTerminating'));
        // An error of the cloud shows in no condition.
        if (!(await succeeds(task, name, 'repair'))) return;
      }
      await killPods(task, await podsOn(task, name));
      await task.setFinalizer(NODES, node, KARPENTER_FINALIZER, false);
    },
  });
}

async function drain(task: Task, node: Node, reporter: Reporter, isOverdue: () => boolean): Promise<void> {
  const isStuck = (pod: Pod): boolean => pod.metadata.deletionTimestamp !== undefined && !isReady(task.latest(node));
  await reporter.write({}, condition('Drained', 'Unknown', 'Draining', 'Draining'));
  for (; ; await task.sleep(POLL_MS)) {
    const pods = (await podsOn(task, node.metadata.name)).filter((pod) => mustLeave(pod) && !isStuck(pod));
    if (pods.length === 0) return reporter.write({}, met('Drained'));
    if (isOverdue()) await killPods(task, pods);
    else for (const pod of pods) await evict(task, pod);
  }
}

function mustLeave(pod: Pod): boolean {
  const { tolerations = [] } = pod.spec as { tolerations?: { key?: string; effect?: string }[] };
  const tolerates = tolerations.some(
    ({ key = DISRUPTED.key, effect = DISRUPTED.effect }) => key === DISRUPTED.key && effect === DISRUPTED.effect,
  );
  return !hasFinished(pod) && !tolerates && pod.metadata.ownerReferences?.[0]?.kind !== 'Node';
}

async function evict(task: Task, { metadata: { namespace, name, annotations } }: Pod): Promise<void> {
  if (annotations?.['karpenter.sh/do-not-disrupt'] === 'true') return;
  const eviction = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name } };
  await task.call((kube) =>
    kube.create(`${podPath(namespace, name)}/eviction`, eviction).catch((error: unknown) => {
      // A budget's refusal is tried again in the next round.
      if (!(error instanceof KubeError)) throw error;
    }),
  );
}

/** Returns the condition that the wait ends with. */
async function detachVolumes(
  task: Task,
  nodeName: string,
  reporter: Reporter,
  isOverdue: () => boolean,
): Promise<Condition> {
  const because = (status: false | 'Unknown', reason: string): Condition =>
    condition('VolumesDetached', status, reason, reason);
  for (let round = 0; ; round++) {
    const attachments = await task.call((kube) => kube.list<Resource>(pathOf(ATTACHMENTS)));
    if (!attachments.some(({ spec }) => spec?.nodeName === nodeName)) return met('VolumesDetached');
    if (isOverdue()) return because(false, 'TerminationGracePeriodElapsed');
    if (round === 0) await reporter.write({}, because('Unknown', 'AwaitingVolumeDetachment'));
    await task.sleep(POLL_MS);
  }
}

function met(type: string): Condition {
  return condition(type, true, type);
}

function isTerminating({ metadata }: KubeObject): boolean {
  return Boolean(metadata.deletionTimestamp && metadata.finalizers?.includes(KARPENTER_FINALIZER));
}
