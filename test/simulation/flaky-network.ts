import type { Clock } from '../../sandbox/simulate/world/clock.js';
import { Outage, PERFECT_NETWORK, type Call, type Link, type Network } from '../../sandbox/simulate/world/network.js';
import type { Random } from './random.js';
import { SECOND } from './setup.js';

/** Lazaret assumes that a request lands within five seconds of its caller giving up, or never. */
const LONGEST_TRANSIT = 4 * SECOND;
const LONGEST_STALL = 30 * SECOND;

/** Between any two effects the caller may stall or crash, a request or its reply be lost, or someone else move. */
export class FlakyNetwork implements Network {
  /** How likely each kind of trouble is at a write. Reads are many, so each gets a tenth of it. */
  trouble = 0;
  interfere: (node: string) => void = () => undefined;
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
    const calling =
      (share: number): Call =>
      async (effect, signal) => {
        const strikes = (factor = 1) => random.chance(this.trouble * share * factor);
        if (strikes()) await clock.sleep(random.below(random.pick([SECOND, LONGEST_STALL])));
        if (crashed || signal?.aborted) throw new Outage('the call was never sent');
        counts.effects++;
        if (strikes(2)) {
          crashed = random.chance(0.5);
          counts[crashed ? 'crashes' : 'lostCalls']++;
          if (random.chance(0.7)) clock.after(random.pick([0, random.below(LONGEST_TRANSIT)]), () => unheard(effect));
          throw new Outage('the call got no answer');
        }
        if (node && strikes(2)) {
          counts.races++;
          this.interfere(node);
          await clock.sleep(random.pick([1, random.below(LONGEST_TRANSIT)]));
        } else if (random.chance(0.2)) await clock.sleep(random.below(20));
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
