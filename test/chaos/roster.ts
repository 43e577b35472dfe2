import { Random } from '../simulation/random.js';
import { eventually } from './patience.js';

interface Turn {
  node: string;
  /** Each node has its own, so that the seed fixes its faults whatever the timing. */
  random: Random;
}

/** Hands out the nodes in turn, each to one source of faults at a time. */
export class Roster {
  private readonly free: Turn[];

  constructor(names: string[], random: Random) {
    this.free = names.map((node) => ({ node, random: new Random(random.below(2 ** 31)) }));
  }

  take(signal: AbortSignal, fits = (_node: string) => true) {
    const next = () => {
      const index = this.free.findIndex(({ node }) => fits(node));
      return index >= 0 && this.free.splice(index, 1)[0];
    };
    return eventually('a free node', next, signal);
  }

  giveBack(turn: Turn) {
    this.free.push(turn);
  }
}
