import { takeTurn, type TurnInput, type TurnResult } from '../../../activities/breaker.js';
import { Outage } from './network.js';
import type { World } from './world.js';

const NUDGE_DELAY_MS = 200;
const ROUTINE_MS = {
  whileNodesWait: { first: 5000, slowest: 5 * 60_000 },
  whileIdle: { first: 60_000, slowest: Infinity },
};

/** The loop of `workflows/breaker.ts`. While nothing else happens its routine slows down, so that a year is quick. */
export class BreakerWorkflow {
  private lastTurn: Promise<unknown> = Promise.resolve();
  private returners?: string[];
  private routineAt = Infinity;
  private quietRoutines = 0;

  constructor(private readonly world: World) {}

  inTurn(input: TurnInput): Promise<TurnResult> {
    const turn = this.lastTurn.then(async () => {
      const kept = await this.world.attempt((context) => takeTurn(context, input));
      this.quietRoutines = input.routine && kept ? this.quietRoutines + 1 : 0;
      this.planRoutine(kept?.result.anyWaiting ?? true);
      if (!kept) throw new Outage('the breaker did not answer');
      return kept.result;
    });
    this.lastTurn = turn.catch(() => undefined);
    return turn;
  }

  nudge(node?: string): void {
    if (!this.returners) this.world.clock.after(NUDGE_DELAY_MS, () => this.review());
    this.returners = [...(this.returners ?? []), ...(node ? [node] : [])];
  }

  private review(): Promise<unknown> {
    const { returners } = this;
    this.returners = undefined;
    return this.world.attempt(() => this.inTurn({ returners }));
  }

  private planRoutine(anyWaiting: boolean): void {
    const { clock } = this.world;
    const { first, slowest } = anyWaiting ? ROUTINE_MS.whileNodesWait : ROUTINE_MS.whileIdle;
    const at = clock.now + Math.min(slowest, first * 2 ** this.quietRoutines);
    if (at >= this.routineAt) return;
    this.routineAt = at;
    clock.after(at - clock.now, async () => {
      if (this.routineAt !== at) return;
      this.routineAt = Infinity;
      await this.world.attempt(() => this.inTurn({ routine: true }));
    });
  }
}
