import { Fleet } from '../../client/fleet.js';
import { Maintenances } from '../../client/maintenances.js';
import { Nodes } from '../../client/nodes.js';
import type { BreakerCommand } from '../../core/limits/upkeep.js';
import { PROTECTED_LABEL, type Fate, type Work } from '../../tools/simulator/world/cluster.js';
import { PERFECT_NETWORK } from '../../tools/simulator/world/network.js';
import { eventOf, type Report } from './monitors.js';
import type { Random } from './random.js';
import { MINUTE, NODES, SECOND } from './setup.js';
import { isOurs, type Witness } from './witness.js';

/** The monitors, the operators and the hardware. Each tells the witness what it does. */
export class Actors {
  /** While it is, repairs fail or hang and reports come late. */
  stormy = true;
  readonly nodes: Nodes;
  readonly fleet: Fleet;
  readonly maintenances: Maintenances;
  private readonly takenBack = new Set<string>();

  constructor(
    readonly witness: Witness,
    readonly random: Random,
  ) {
    const { world } = witness;
    const { store } = world.contextOver(PERFECT_NETWORK.connect());
    this.nodes = new Nodes(store, 'operator');
    this.fleet = new Fleet(store, 'operator');
    this.maintenances = new Maintenances(store, 'operator');
    world.cluster.on('node', (node, after) => {
      if (!after) this.mayDismiss(node);
      if (!isOurs(after)) this.takenBack.delete(node);
    });
    world.database.on('breaker', (before, { trip }) => {
      const reset = () => this.stormy && this.tellBreaker({ kind: 'reset', dismissHeld: false });
      if (trip && !before?.trip) world.clock.after(random.below(5 * MINUTE), reset);
    });
    // What a machine reported before its last boot goes when a person brings it back from a hold.
    world.database.on('ledger', ({ ledger: { node, hold } }, { ledger }) => {
      const booted = (ledger.hold ?? hold)?.machine?.earlierBootsUntil;
      const told = witness.told.get(node)!;
      if (hold?.lifted && booted) told.dismissedUpTo = Math.max(told.dismissedUpTo, booted);
    });
    // A new pod is waiting for each node that returns to service.
    world.cluster.on('patched', (before, { metadata, spec }) => {
      if (before.spec.unschedulable && !spec.unschedulable) this.schedule(metadata.name);
    });
    // Lazaret cannot know when a node was taken back, only that it has been.
    world.database.on('ledger', ({ ledger: before }, { ledger: { node, episode } }) => {
      if (this.takenBack.has(node) && episode?.ending && !before.episode?.ending) this.mayDismiss(node);
    });
  }

  report(report: Omit<Report, 'at'>): void {
    const { witness, random } = this;
    if (!witness.world.cluster.nodes.has(report.node)) return;
    const stamped = { ...report, at: witness.now };
    const late = this.stormy && random.chance(0.15);
    witness.world.clock.after(late ? random.below(2 * MINUTE) : 0, () => this.deliver(stamped));
  }

  heal(node: string): void {
    const checks = new Set(this.witness.standing(node).map(({ check }) => check));
    for (const check of checks) this.report({ node, check, healthy: true });
  }

  deliver(report: Report): void {
    const { witness } = this;
    const { node, check, gpu, healthy, at } = report;
    witness.note(node, `${healthy ? 'healthy' : 'fault'} ${check} GPU ${gpu ?? 'any'}, ${witness.now - at} ms old`);
    witness.told.get(node)!.reports.push(report);
    witness.world.send(eventOf(report));
    witness.lookAgain([node]);
  }

  /** Someone removes a mark that may be ours. */
  takeBack(node: string, patch: object): void {
    const { cluster } = this.witness.world;
    if (isOurs(cluster.nodes.get(node))) this.takenBack.add(node);
    cluster.patchNode(node, patch);
  }

  async release(node: string): Promise<void> {
    const plan = await this.nodes.planRelease([node]);
    if (plan.nodes.length > 0) this.mayDismiss(node);
    await plan.apply('simulation');
  }

  /** As a person would, who has asked the cloud whether the request can still land. */
  async abandonIfOver(node: string): Promise<void> {
    const { witness } = this;
    const unconfirmed = witness.ledger(node).orders.find((request) => request.unconfirmed);
    if (!unconfirmed || witness.repairsUnderWay().some((work) => work.node === node)) return;
    await this.nodes.abandon(node, 'simulation');
  }

  async tellBreaker(request: { kind: 'trip' } | { kind: 'reset'; dismissHeld: boolean }): Promise<void> {
    const { world, now } = this.witness;
    const command: BreakerCommand = { ...request, by: 'operator', at: now, reason: 'simulation' };
    if (request.kind === 'reset' && request.dismissHeld) for (const node of NODES) this.mayDismiss(node);
    await world.attempt(() => world.breaker.obey(command));
  }

  addMachine(node: string): void {
    const { world, setup } = this.witness;
    if (world.cluster.nodes.has(node)) return;
    this.witness.note(node, 'a new machine joins');
    world.cluster.addNode(node, setup.labelsOf(node));
    world.cluster.addPod(node, 'DaemonSet');
    this.schedule(node);
  }

  schedule(node: string): void {
    const { random } = this;
    const { cluster, clock } = this.witness.world;
    if (!cluster.nodes.has(node) || !this.stormy) return;
    const devices = JSON.stringify({ devices: { 'nvidia.com/gpu': [`GPU-${random.below(2)}`] } });
    const pod = cluster.addPod(node, random.pick(['ReplicaSet', 'ReplicaSet', 'Job']), {
      annotations: { 'dgxc.nvidia.com/devices': devices },
      labels: random.chance(0.2) ? { [PROTECTED_LABEL]: 'true' } : {},
    });
    clock.after(random.below(10 * MINUTE), () => cluster.patchPod(pod, null));
  }

  fateOf(work: Work): Fate {
    const { random, witness, stormy } = this;
    const sometimes = (probability: number) => stormy && random.chance(probability);
    const succeeds = !sometimes(0.25);
    const soonOrLate = () => random.below(random.pick([SECOND, 20 * SECOND, 2 * MINUTE]));
    return {
      startsAfter: sometimes(0.1) ? random.below(8 * MINUTE) : random.below(random.pick([SECOND, 20 * SECOND])),
      // A reboot is dated by the Ready condition, to the second. docs/guarantees.md says what a quicker one costs.
      takes: sometimes(0.08) ? 7 * MINUTE : SECOND + random.below(random.pick([2 * SECOND, MINUTE])),
      succeeds,
      obstacle: sometimes(0.3) ? random.pick(['approval', 'cloud', 'refusal', 'lock', 'busy'] as const) : undefined,
      landsAfter: sometimes(0.3) ? soonOrLate() : 0,
      isLost: sometimes(0.08),
      givesUpAfter: sometimes(0.25) ? soonOrLate() : undefined,
      staysReady: sometimes(0.3),
      onFinish: () => {
        witness.note(work.node, `${work.name} is over`);
        if (work.effect && (succeeds || work.effect !== 'gpu-reset')) this.afterRepair(work.node);
      },
    };
  }

  private afterRepair(node: string): void {
    const { random, witness } = this;
    // The time at which a node came back is known only to the second.
    witness.told.get(node)!.repairedUpTo = witness.now + SECOND;
    const outcome = random.pick(['cured', 'cured', 'relapsed', 'silent']);
    const faults = outcome === 'silent' ? [] : witness.standing(node).filter(({ check }) => check !== 'Syslog');
    witness.world.clock.after(random.below(30 * SECOND), () => {
      for (const fault of faults) this.report({ ...fault, healthy: outcome === 'cured' });
      this.addMachine(node);
    });
  }

  private mayDismiss(node: string): void {
    this.witness.told.get(node)!.dismissedUpTo = this.witness.now;
  }
}
