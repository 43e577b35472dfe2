import { randomUUID } from 'node:crypto';
import type { Node } from '../../core/kubernetes.js';
import { nodePath, podPath } from '../../platform/kube/paths.js';
import { knobAnnotations } from '../../tools/sandbox/cluster/index.js';
import { Random } from '../simulation/random.js';
import { RIVAL_KEY } from './judge/evidence.js';
import { eventually, pause } from './patience.js';
import type { Senders } from './senders.js';
import type { Stage } from './stage.js';
import type { Witness } from './witness.js';

export interface Scene {
  stage: Stage;
  witness: Witness;
  senders: Senders;
  names: string[];
  /** No new fault is raised after this. */
  calm: AbortSignal;
  /** What has not happened by then never will. */
  giveUp: AbortSignal;
}

/** Keeps `lanes` nodes faulty, each node in its turn. It ends when the last fault is cleared, or at `giveUp`. */
export async function raiseFaults(scene: Scene, lanes: number, random: Random) {
  const turns = scene.names.map((node) => ({ node, random: new Random(random.below(2 ** 31)) }));
  async function lane() {
    while (!scene.calm.aborted) {
      const turn = turns.shift()!;
      await fallIll(scene, turn.node, turn.random);
      turns.push(turn);
    }
  }
  await Promise.allSettled(Array.from({ length: lanes }, lane));
}

async function fallIll(scene: Scene, node: string, random: Random) {
  const { witness, senders, giveUp } = scene;
  if (random.chance(0.7)) await startPod(scene, node, 'ReplicaSet', { 'terminate-ms': random.below(1500) });
  if (random.chance(0.3)) await startPod(scene, node, 'Job', { 'run-for': 2000 + random.below(8000) });
  // A fault that follows at once races the release.
  do {
    const cure = random.weighted({ reboot: 6, time: 3, person: 1 });
    const bootId = witness.bootId(node);
    const clear = await senders.raise(node, cure);
    if (cure === 'reboot')
      await eventually('a reboot', () => witness.bootId(node) !== bootId || retryIfRefused(scene, node), giveUp);
    if (cure === 'person') await eventually('a cordon', () => witness.isQuarantined(node), giveUp);
    await pause(random.below(cure === 'reboot' ? 1500 : 6000), giveUp);
    await clear();
    await pause(random.below(2000), giveUp);
  } while (random.chance(0.2) && !scene.calm.aborted);
  await eventually('a release', () => !witness.isQuarantined(node), giveUp);
}

/** A reboot that the cloud has refused waits for a person. */
async function retryIfRefused({ stage: { rig } }: Scene, node: string) {
  if ((await rig.status(node)).waitingFor.includes('cannot be requested')) await rig.cli('retry', node);
}

/** Only on a node in service, as a scheduler would. */
async function startPod({ stage, giveUp, witness }: Scene, nodeName: string, kind: string, knobs: object) {
  if (witness.isQuarantined(nodeName)) return;
  const name = `${nodeName}-${randomUUID().slice(0, 8)}`;
  // The garbage collector cannot look up an owner in a version that is not served, so it leaves the pod alone.
  const owner = {
    apiVersion: kind === 'Job' ? 'batch/v0' : 'apps/v0',
    kind,
    name,
    uid: randomUUID(),
    controller: true,
  };
  const pod = {
    metadata: { name, annotations: knobAnnotations(knobs), ownerReferences: [owner] },
    spec: {
      nodeName,
      restartPolicy: kind === 'Job' ? 'Never' : 'Always',
      containers: [{ name: 'main', image: 'simulated' }],
    },
  };
  await eventually('a pod', () => stage.rig.kube.createOnce(podPath('default'), pod).then(() => true), giveUp);
}

/** Five events a second that must change nothing. */
export async function chatter({ senders, names, calm }: Scene, random: Random) {
  const sending: Promise<unknown>[] = [];
  for (; !calm.aborted; await pause(200, calm)) {
    const sent = random.chance(0.2) ? senders.redeliver(random) : senders.chatter(random.pick(names));
    sending.push(sent.catch(() => undefined));
  }
  await Promise.all(sending);
}

/** Another controller, which keeps changing a taint, a label and an annotation on the nodes that are faulty. */
export async function rival({ stage: { rig }, senders, giveUp }: Scene, lanes: number, random: Random) {
  async function write(name: string) {
    const { metadata, spec } = await rig.kube.get<Node>(nodePath(name));
    const value = String(Date.now());
    const others = spec.taints?.filter(({ key }) => key !== RIVAL_KEY) ?? [];
    const mark = { [RIVAL_KEY]: value };
    await rig.patchNode(name, {
      metadata: { resourceVersion: metadata.resourceVersion, labels: mark, annotations: mark },
      spec: { taints: [...others, { key: RIVAL_KEY, value, effect: 'PreferNoSchedule' }] },
    });
  }
  for (; !giveUp.aborted; await pause(400, giveUp)) {
    const recent = senders.faults.slice(-lanes);
    if (recent.length > 0) await write(random.pick(recent).node).catch(() => undefined);
  }
}
