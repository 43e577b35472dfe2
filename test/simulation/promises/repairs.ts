import type { Pod } from '../../../core/kubernetes.js';
import type { Work } from '../../../tools/simulator/world/cluster.js';
import { isOurs, type Witness } from '../witness.js';

/** 4. No repair under running work, and no release under a repair. */
export function noRepairUnderWork(witness: Witness): void {
  const { cluster } = witness.world;
  const bars = Object.entries({
    'not cordoned by us': (name: string) =>
      !cluster.nodes.get(name)?.spec.unschedulable || !isOurs(cluster.nodes.get(name)),
    healthy: (name: string) => !witness.isFaulty(name),
    'opted out': (name: string) => witness.isHandsOff(name),
    'on hold': (name: string) =>
      witness.ledger(name).hold && (witness.ledger(name).hold?.until ?? Infinity) > witness.now,
  }).map(([state, isTrue]) => ({ state, lasted: witness.spell(isTrue) }));
  const wasReady = witness.spell((name) => cluster.nodes.get(name)?.status?.conditions?.[0]?.status === 'True');
  const wasCordoned = witness.spell((name) => cluster.nodes.get(name)?.spec.unschedulable);
  const { drain } = witness.setup.policy;
  const operatorsDeadline = ({ ownerReferences }: Pod['metadata']) =>
    (ownerReferences?.[0]?.kind === 'Job' ? drain.policies[0]?.timeout : undefined) ?? drain.timeout!;
  const arrivals = new Map<string, number>();
  witness.watch((name) => {
    for (const { metadata } of cluster.podsOn(name))
      arrivals.set(metadata.uid, arrivals.get(metadata.uid) ?? witness.now);
  });
  const released = new Set<string>();

  const neverAskedToDrain = witness.spell((name) => !witness.ledger(name).hold?.drain);

  const expectNoBar = (name: string, since: number, deed: string, excused: string[] = []) => {
    for (const { state, lasted } of bars.filter(({ state }) => !excused.includes(state)))
      witness.expect(!lasted(name, since), 4, name, `${deed} while ${state}`);
  };
  const suffers = ({ metadata }: Pod, { node, effect, gpus }: Work, since: number) => {
    if (metadata.ownerReferences?.[0]?.kind === 'DaemonSet' || (arrivals.get(metadata.uid) ?? Infinity) >= since)
      return false;
    if (effect === 'gpu-reset') return gpus.some((gpu) => JSON.stringify(metadata.annotations ?? {}).includes(gpu));
    // On a node that is not Ready, no kubelet will confirm that a pod has gone.
    const graceEnds = Date.parse(metadata.deletionTimestamp ?? '');
    // A person's command and the drain's timeout both outrank the pod's grace period.
    const { condemned, forcedAt = -Infinity } = witness.told.get(node)!;
    const isCutShort =
      condemned.has(metadata.uid) ||
      wasCordoned(node, forcedAt) ||
      wasCordoned(node, witness.now - operatorsDeadline(metadata));
    const overdue = graceEnds < (isCutShort ? Infinity : witness.now);
    return !overdue || wasReady(node, since);
  };

  cluster.on('podRemoved', ({ metadata, spec: { nodeName = '' } }, since) => {
    witness.expect(metadata.ownerReferences?.[0]?.kind !== 'DaemonSet', 4, nodeName, "lost a DaemonSet's pod");
    expectNoBar(nodeName, since, 'was drained', neverAskedToDrain(nodeName, since) ? [] : ['healthy', 'on hold']);
  });
  cluster.on('requested', (work, since) => {
    if (!work.effect) return;
    expectNoBar(work.node, since, `got a ${work.action}`);
    const victim = cluster.podsOn(work.node).find((pod) => suffers(pod, work, since));
    witness.expect(!victim, 4, work.node, `got a ${work.action} under the pod ${victim?.metadata.name}`);
    witness.expect(!released.has(work.nodeUid), 4, work.node, `got a ${work.action} after its release`);
  });
  cluster.on('patched', (before, after) => {
    const { name, uid } = after.metadata;
    if (after.spec.unschedulable && isOurs(after)) return void released.delete(uid);
    if (isOurs(after) && !before.spec.unschedulable) return;
    released.add(uid);
    const repair = witness.repairsUnderWay().find(({ nodeUid }) => nodeUid === uid);
    witness.expect(!repair, 4, name, `was released while ${repair?.name} could still happen`);
  });
}

/** 5. One repair per attempt, and attempts are bounded. No run lasts as long as the attempt window. */
export function oneRepairPerAttempt(witness: Witness): void {
  const requests: Work[] = [];
  witness.world.cluster.on('requested', (work) => {
    const { name, node, nodeUid, action, effect } = work;
    witness.expect(!requests.some((earlier) => earlier.name === name), 5, node, `got ${name} twice`);
    requests.push(work);
    if (!effect) return;
    const atOnce = witness.repairsUnderWay().filter((other) => other.nodeUid === nodeUid);
    witness.expect(atOnce.length === 1, 5, node, 'has two repairs under way');

    const { askedFor, forgivenUpTo } = witness.told.get(node)!;
    const counted = requests.filter(
      (other) =>
        (other.ran || other === work) &&
        other.nodeUid === nodeUid &&
        other.action === action &&
        Number(other.name.split('-').at(-1)) > forgivenUpTo,
    );
    const allowed = witness.setup.rungs[action]! + askedFor.filter((asked) => asked === action).length;
    witness.expect(counted.length <= allowed, 5, node, `got ${action} ${counted.length} times`);
  });
}
