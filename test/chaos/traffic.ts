import type { Node } from '../../core/kubernetes.js';
import { nodePath } from '../../platform/kube/paths.js';
import type { Random } from '../simulation/random.js';
import { RIVAL_KEY } from './judge/evidence.js';
import { eventually, pause } from './patience.js';
import type { Scene } from './scene.js';
import { WARNINGS_TO_MATCH } from './senders.js';
import { BYSTANDERS, RACKS } from './setting.js';

const LANES_AT_EBB = 2;
const PLANNED_REBOOTS_IN_EBB = 4;
const LONGEST_EBB_MS = 90_000;

/** Keeps `lanes` nodes faulty, each node in its turn. It ends when the last fault is cleared, or at `giveUp`. */
export async function raiseFaults(scene: Scene, lanes: number) {
  const { roster, witness, calm } = scene;
  let open = lanes;
  async function lane(index: number) {
    while (!calm.aborted) {
      await eventually('the flood', () => index < open, calm);
      const turn = await roster.take(calm);
      await fallIll(scene, turn.node, turn.random);
      roster.giveBack(turn);
    }
  }
  /** Planned work stands behind faulty nodes, so a queue that never empties would keep it out of the storm. */
  async function tide() {
    while (!calm.aborted) {
      open = lanes;
      await moreFaults(scene, 2 * lanes);
      open = LANES_AT_EBB;
      const [enough, latest] = [witness.plannedReboots() + PLANNED_REBOOTS_IN_EBB, Date.now() + LONGEST_EBB_MS];
      await eventually('planned reboots', () => witness.plannedReboots() >= enough || Date.now() > latest, calm);
    }
  }
  await Promise.allSettled([tide(), ...Array.from({ length: lanes }, (_, index) => lane(index))]);
}

async function fallIll(scene: Scene, node: string, random: Random) {
  const { witness, senders, scheduler, giveUp } = scene;
  await scheduler.startPods(node, random);
  // These fall one short of a match, so a repair that names them has no cause.
  if (random.chance(0.3)) await senders.warn(node, WARNINGS_TO_MATCH - 1);
  // A fault that follows at once races the release.
  do {
    const cure = random.weighted({ reboot: 5, pattern: 2, time: 3, person: 1 });
    const bootId = witness.bootId(node);
    const clear = await (cure === 'pattern' ? senders.warn(node, WARNINGS_TO_MATCH) : senders.raise(node, cure));
    const needsReboot = cure === 'reboot' || cure === 'pattern';
    if (needsReboot) await eventually('a reboot', () => witness.bootId(node) !== bootId, giveUp);
    if (cure === 'person') await eventually('a cordon', () => witness.isQuarantined(node), giveUp);
    await pause(random.below(needsReboot ? 1500 : 6000), giveUp);
    await clear?.();
    await pause(random.below(2000), giveUp);
  } while (random.chance(0.2) && !scene.calm.aborted);
  await eventually('a release', () => !witness.isQuarantined(node), giveUp);
}

/** In one rack after the other, a bad link makes several nodes report, until the one at fault has been rebooted. */
export async function raiseIncidents(scene: Scene, faultsBetween: number, random: Random) {
  const { roster, witness, senders, scheduler, calm, giveUp } = scene;
  async function incident(rack: string) {
    const turns = [];
    while (turns.length <= BYSTANDERS) turns.push(await roster.take(calm, (node) => witness.rackOf(node) === rack));
    for (const turn of turns) await scheduler.startPods(turn.node, turn.random);
    const [cause = '', ...others] = turns.map(({ node }) => node);
    const bootId = witness.bootId(cause);
    const { clearCause, clearBystanders } = await senders.raiseIncident(cause, others);
    await eventually('the reboot of the cause', () => witness.bootId(cause) !== bootId, giveUp);
    await clearCause();
    await pause(random.below(6000), giveUp);
    await clearBystanders();
    await eventually(
      'the release of the rack',
      () => ![cause, ...others].some((node) => witness.isQuarantined(node)),
      giveUp,
    );
    for (const turn of turns) roster.giveBack(turn);
  }
  for (let count = 0; !calm.aborted; count++) {
    await incident(`r${count % RACKS}`);
    await moreFaults(scene, faultsBetween);
  }
}

function moreFaults({ senders: { faults }, calm }: Scene, count: number) {
  const enough = faults.length + count;
  return eventually('more faults', () => faults.length >= enough, calm);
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
