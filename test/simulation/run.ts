import { sweep } from '../../activities/sweep.js';
import { viewOf } from '../../core/view.js';
import { Clock } from '../../tools/simulator/world/clock.js';
import { World } from '../../tools/simulator/world/world.js';
import { Actors } from './actors.js';
import { FlakyNetwork } from './flaky-network.js';
import { AROUND_REPAIRS, movesOn, WEIGHTS, type Move } from './moves.js';
import { noEscalationWithoutEvidence } from './promises/escalation.js';
import { deliveryDoesNotMatter, faultsHaveTakenEffect, nothingIsLost } from './promises/events.js';
import { limitsDelayedNoRelease, limitsHold } from './promises/limits.js';
import { onlyOurMarksAreUndone } from './promises/marks.js';
import { plannedWorkKeepsItsTurn } from './promises/planned.js';
import { noRepairUnderWork, oneRepairPerAttempt } from './promises/repairs.js';
import { flawInWait, noSilentWait } from './promises/waits.js';
import { Random } from './random.js';
import { drawSetup, MINUTE, NODES, SECOND } from './setup.js';
import { keepTrail } from './trail.js';
import { Witness } from './witness.js';

const START = Date.parse('2026-01-05T00:00:00Z');
const MOVES = 150;

/** One seeded run: a storm, a calm, a recovery under closed limits, and the end. It throws `Broken`. */
export class Run {
  readonly witness: Witness;
  readonly network: FlakyNetwork;
  readonly counts = { moves: 0, quarantines: 0, evictions: 0, repairs: 0, planned: 0, trips: 0 };
  private readonly random: Random;
  private readonly world: World;
  private readonly actors: Actors;
  private readonly leftOn: ReturnType<typeof onlyOurMarksAreUndone>;
  private readonly weights: Partial<Record<Move, number>>;

  /** Unless `weights` are given, each run leaves out some kinds of move, which lets the others go deeper.
   * Every second one of those has patterns, incidents, probation and repeat offenders. */
  constructor(seed: number, weights?: Partial<Record<Move, number>>) {
    const random = (this.random = new Random(seed));
    const clock = new Clock(START);
    const setup = drawSetup(random, !weights && seed % 2 === 0);
    const network = (this.network = new FlakyNetwork(clock, random));
    this.world = new World(setup.policy, {
      clock,
      network,
      fateOf: (work) => this.actors.fateOf(work),
      leastWaitWhileHeld: 0,
    });
    this.world.hasPass = random.chance(0.85);
    const witness = (this.witness = new Witness(this.world, setup));
    this.actors = new Actors(witness, random);
    const some = Object.entries(WEIGHTS).filter(([move]) => move === 'fault' || random.chance(0.6));
    this.weights = weights ?? (random.chance(0.4) ? AROUND_REPAIRS : Object.fromEntries(some));
    network.interfere = (node = random.pick(NODES)) => this.move(node);
    network.startElsewhere = (node) => {
      movesOn(node, this.actors).terminate();
      this.world.database.emit('wake', node, 'wake');
    };

    keepTrail(witness, this.counts);
    const checks = [
      nothingIsLost,
      deliveryDoesNotMatter,
      noRepairUnderWork,
      oneRepairPerAttempt,
      limitsHold,
      plannedWorkKeepsItsTurn,
      noEscalationWithoutEvidence,
      noSilentWait,
    ];
    for (const check of checks) check(witness);
    this.leftOn = onlyOurMarksAreUndone(witness);
  }

  async play(): Promise<void> {
    await this.step(() => NODES.forEach((node) => this.actors.addMachine(node)), SECOND);
    await this.step(() => this.world.breaker.nudge(), SECOND);
    this.keepSweeping();
    await this.storm();
    await this.calm();
    await this.recoverUnderLimits();
    await this.settle();
  }

  private async storm(): Promise<void> {
    const { random } = this;
    this.network.trouble = random.pick([0.002, 0.01, 0.03, 0.06]);
    const targets = NODES.slice(random.pick([0, 0, 3, 5]));
    while (this.counts.moves < MOVES) {
      await this.step(() => this.move(random.pick(targets)), random.below(random.pick([SECOND, 20 * SECOND, MINUTE])));
    }
    this.network.trouble = 0;
    this.actors.stormy = false;
  }

  /** What is still faulty has been dealt with, or says why not. A state that is over within seconds is no wait. */
  private async calm(): Promise<void> {
    const { witness } = this;
    await this.step(() => witness.note('', 'the storm is over'), 12 * MINUTE);
    for (const node of NODES) {
      await this.step(async () => {
        if (!(await flawInWait(witness, node))) return faultsHaveTakenEffect(witness, node);
        await this.world.clock.sleep(10 * SECOND);
        const flaw = await flawInWait(witness, node);
        witness.expect(!flaw, 7, node, String(flaw));
      }, 11 * SECOND);
    }
  }

  private async recoverUnderLimits(): Promise<void> {
    const { actors, witness } = this;
    await this.step(
      () => Promise.all([actors.tellBreaker({ kind: 'trip' }), actors.fleet.pause('end', 'simulation')]),
      3 * MINUTE,
    );
    await this.step(async () => {
      for (const node of NODES) {
        await actors.abandonIfOver(node);
        actors.heal(node);
        if (witness.ledger(node).hold) await actors.nodes.unhold(node);
      }
    }, 10 * MINUTE);
    await this.step(() => NODES.forEach((node) => limitsDelayedNoRelease(witness, node)), 0);
  }

  /** Operators lift the limits, and release only the nodes whose status tells them to. */
  private async settle(): Promise<void> {
    const { actors, witness, world } = this;
    await this.step(() => actors.fleet.resume('end'), 0);
    for (let round = 0; round < 16 && world.workflows.size + this.unfinished().length > 0; round++) {
      await this.step(async () => {
        await actors.tellBreaker({ kind: 'reset', dismissHeld: false });
        for (const uid of world.cluster.pods.keys()) world.cluster.patchPod(uid, null);
        for (const { name, state } of this.unfinished())
          if (state === 'paused' || state === 'halted') await actors.maintenances.resume(name);
        for (const node of NODES) {
          const { phase, remedy } = viewOf(witness.ledger(node), witness.now);
          if (phase !== 'needs-attention') continue;
          await actors.abandonIfOver(node);
          await (remedy?.includes('lazaret release') ? actors.release(node) : actors.nodes.retry(node));
        }
      }, 6 * MINUTE);
    }
    await this.step(() => world.breaker.nudge(), 4 * MINUTE);
    await this.step(() => NODES.forEach((node) => this.expectSettled(node)), 0);
  }

  private expectSettled(node: string): void {
    const { witness, world } = this;
    const { phase, waitingFor } = viewOf(witness.ledger(node), witness.now);
    const left = [
      ...(phase === 'healthy' ? [] : [`a wait for ${waitingFor}`]),
      ...this.unfinished().map(({ name, state }) => `the maintenance ${name}, which is ${state}`),
      ...this.leftOn(world.cluster.nodes.get(node)!).map((mark) => `our ${mark}`),
      ...(world.database.breaker.state?.permits.some((permit) => permit.node === node) ? ['a permit'] : []),
      ...[...world.cluster.requests.values()]
        .filter((work) => work.node === node && work.action === 'external-drain')
        .map(({ name }) => `the external drain ${name}`),
    ];
    witness.expect(left.length === 0, 'settles', node, `is left with ${left.join(', ')}`);
  }

  private unfinished() {
    const all = [...this.world.database.maintenances.values()].map(({ maintenance }) => maintenance);
    return all.filter(({ endedAt }) => endedAt === undefined);
  }

  private move(node: string): void {
    if (!this.actors.stormy) return;
    const move = this.random.weighted(this.weights);
    this.counts.moves++;
    this.world.clock.after(0, () => {
      this.witness.note(node, `move: ${move}`);
      return movesOn(node, this.actors)[move]();
    });
  }

  private keepSweeping(): void {
    this.world.clock.after(MINUTE, () => (this.keepSweeping(), this.world.attempt(sweep)));
  }

  private step(action: () => unknown, duration: number): Promise<void> {
    this.world.clock.after(0, action);
    return this.world.clock.run(duration, () => this.witness.afterStep());
  }
}
