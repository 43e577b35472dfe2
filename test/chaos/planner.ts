import { connectApi, OperationError, type Operations } from '../../client/index.js';
import type { Random } from '../simulation/random.js';
import type { MaintenanceRecord } from './judge/evidence.js';
import { eventually, pause } from './patience.js';
import type { Replicas } from './replicas.js';
import type { Scene } from './scene.js';

const NODES_EACH = 5;
const LOOK_EVERY_MS = 1000;

/** The operator who starts maintenances through the workers' API, steers some of them, and sees each to its end. */
export class Planner {
  readonly maintenances: MaintenanceRecord[] = [];
  private calls = 0;

  constructor(
    private readonly scene: Scene,
    private readonly replicas: Replicas,
  ) {}

  /** One after the other, on nodes that may be faulty. Each shares a node with the one that was started before it. */
  async keepMaintaining(random: Random) {
    const { names, scheduler, calm } = this.scene;
    while (!calm.aborted) {
      const chosen = new Set(this.maintenances.at(-1)?.nodes.slice(-1));
      while (chosen.size < NODES_EACH) chosen.add(random.pick(names));
      const [name, nodes] = [`m${this.maintenances.length + 1}`, [...chosen]];
      const record = { name, nodes, maxParallel: 1 + random.below(3), sentAt: Date.now() };
      this.maintenances.push(record);
      await scheduler.keepOff(nodes, () => this.seeThrough(record, random));
    }
  }

  private async seeThrough(record: MaintenanceRecord, random: Random) {
    const { witness, giveUp } = this.scene;
    const { name, nodes, maxParallel } = record;
    // With a ladder, a reboot that fails is followed by another.
    const terms = { name, nodes, maxParallel, action: 'RESTART_VM', reason: name, maxFailures: random.below(2) };
    await this.order((api) => api.startMaintenance(terms));

    const meddling = random.weighted({ none: 2, pause: 1, cancel: 1 });
    if (meddling !== 'none') {
      await eventually(
        'two reboots',
        async () => witness.plannedReboots(name) >= 2 || void (await this.steer(name)),
        giveUp,
      );
      const answer = await this.order((api) => api[`${meddling}Maintenance`]({ name }));
      if (meddling === 'cancel' && answer === 'taken') record.cancelledAt = Date.now();
      await pause(random.below(6000), giveUp);
    }
    await eventually(`${name} to end`, () => this.steer(name), giveUp);
    record.endedAt = Date.now();
  }

  /** Resumes it after a pause or a halt, and for the nodes that it has skipped. Returns whether it is over. */
  private async steer(name: string) {
    await pause(LOOK_EVERY_MS, this.scene.giveUp);
    const { state, counts } = await this.api().getMaintenance({ name });
    if (state === 'cancelled') return counts.running === 0;
    if (state === 'done' && counts.skipped === 0) return true;
    if (state !== 'waiting' && state !== 'running') await this.api().resumeMaintenance({ name });
    return false;
  }

  /** A conflict means that an earlier try has landed, or that the order comes too late. */
  private order(give: (api: Operations) => Promise<unknown>) {
    const ifConflict = (error: unknown) => error instanceof OperationError && error.code === 'conflict' && error.code;
    return eventually(
      'an order to be taken',
      () => give(this.api()).then(() => 'taken', ifConflict),
      this.scene.giveUp,
    );
  }

  private api() {
    const workers = this.replicas.ready('worker');
    const worker = workers[this.calls++ % workers.length];
    if (!worker) throw new Error('no worker is ready');
    return connectApi({ server: worker.url, by: 'planner' });
  }
}
