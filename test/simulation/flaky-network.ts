import type { Clock } from '../../tools/simulator/world/clock.js';
import { Outage, PERFECT_NETWORK, type Call, type Link, type Network } from '../../tools/simulator/world/network.js';
import type { Random } from './random.js';
import { SECOND } from './setup.js';

/** Lazaret assumes that a request lands within five seconds of its caller giving up, or never. */
const LONGEST_TRANSIT = 4 * SECOND;
const LONGEST_STALL = 60 * SECOND;

/** Between any two effects the caller may stall or crash, a request or its reply be lost, or someone else move. */
export class FlakyNetwork implements Network {
  /** How likely each kind of trouble is at a write. Reads are many, so each gets a tenth of it. */
  trouble = 0;
  /** Work for the whole fleet, such as the breaker's pass, names no node. */
  interfere: (node?: string) => void = () => undefined;
  /** Temporal takes a worker that stalls for dead, though it will go on. */
  startElsewhere: (node: string) => void = () => undefined;
  readonly counts = { effects: 0, crashes: 0, lostCalls: 0, races: 0 };

  constructor(
    private readonly clock: Clock,
    private readonly random: Random,
  ) {}

  lag(): number {
    return this.random.chance(this.trouble * 4) ? this.random.below(10 * SECOND) : 0;
  }

  connect(node?: string): Link {
    if (this.trouble === 0) return PERFECT_NETWORK.connect();
    const { clock, random, counts } = this;
    let crashed = false;
    /** Has others move during a delay, and returns the delay. */
    const race = (delay: number): number => {
      counts.races++;
      for (let moves = random.below(3); moves >= 0; moves--)
        clock.after(random.below(delay), () => this.interfere(node));
      return delay;
    };
    const calling =
      (share: number): Call =>
      async (effect, signal) => {
        // Only calls to Kubernetes have a signal. Its writes are few, and they are what can do harm.
        const strikes = () => random.chance(this.trouble * share * (signal && share === 1 ? 4 : 1));
        if (strikes()) {
          const stall = random.below(random.pick([SECOND, 10 * SECOND, LONGEST_STALL]));
          race(stall);
          if (node && random.chance(0.5)) this.startElsewhere(node);
          await clock.sleep(stall);
        }
        if (crashed || signal?.aborted) throw new Outage('the call was never sent');
        counts.effects++;
        const transit = strikes() ? race(random.below(LONGEST_TRANSIT)) : random.pick([0, 0, 0, 0, random.below(20)]);
        if (strikes() || (transit > SECOND && random.chance(0.3))) {
          crashed = random.chance(0.5);
          counts[crashed ? 'crashes' : 'lostCalls']++;
          if (random.chance(0.7)) clock.after(transit, () => unheard(effect));
          throw new Outage('the call got no answer');
        }
        if (transit > 0) await clock.sleep(transit);
        return effect();
      };
    return { since: clock.now, read: calling(0.1), write: calling(1) };
  }
}

function unheard(effect: () => unknown): void {
  try {
    effect();
  } catch {
    // The refusal is lost like any other reply.
  }
}
