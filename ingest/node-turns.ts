import type { HealthEvent } from '../core/event.js';
import { sizeOfEvent, sizeWhenFolded } from '../core/faults/size.js';
import { FairGate } from '../platform/fair-gate.js';
import { LargeLedger, type ReadOptions } from '../platform/store/ledger-reads.js';

interface Place {
  /** While it takes more events. */
  turn?: { events: HealthEvent[]; size: number };
  done: Promise<void>;
}

export type Work = (node: string, events: HealthEvent[], options: ReadOptions) => Promise<void>;

/** In characters. A turn weighs what it may write, which is a full ledger at most. */
const AT_ONCE = { total: 8_000_000, share: 1_000_000 };
const [LEAST_WEIGHT, MOST_WEIGHT] = [24_000, 2_000_000];
const HEAVY = 200_000;
const EVENTS_PER_TURN = 400;
const SIZE_PER_TURN = 1_000_000;

/** Senders take turns, and within a sender's lane its nodes do, so that no flood keeps a quiet node waiting. */
export class NodeTurns {
  private readonly gate = new FairGate(AT_ONCE);
  /** The last turn of each node in each lane. */
  private readonly last = new Map<string, Place>();

  constructor(private readonly work: Work) {}

  /** Settles as the turn does in which these events are worked on. */
  add(node: string, events: HealthEvent[], lane = ''): Promise<void> {
    const key = `${node} ${lane}`;
    const previous = this.last.get(key);
    const size = events.reduce((sum, event) => sum + sizeOfEvent(event), 0);
    const open = previous?.turn;
    if (open && open.events.length < EVENTS_PER_TURN && open.size < SIZE_PER_TURN) {
      open.events.push(...events);
      open.size += size;
      return previous.done;
    }
    const turn = { events: [...events], size };
    const take = (): Promise<void> => {
      // Its weight is fixed from here on.
      place.turn = undefined;
      return this.takeTurn(node, turn.events, lane);
    };
    const done = (previous?.done ?? Promise.resolve()).then(take, take).finally(() => {
      if (this.last.get(key) === place) this.last.delete(key);
    });
    const place: Place = { turn, done };
    this.last.set(key, place);
    return done;
  }

  /** Heavy work has a lane of its own. That a ledger is large shows only once its turn has come. */
  private async takeTurn(node: string, events: HealthEvent[], lane: string): Promise<void> {
    const inTurn = (weight: number, ifSmall: boolean): Promise<void> =>
      this.gate.run(ifSmall && weight < HEAVY ? lane : `${lane}, heavy`, weight, () =>
        this.work(node, events, { ifSmall }),
      );
    const weight = weightOf(events);
    try {
      await inTurn(weight, true);
    } catch (error) {
      if (!(error instanceof LargeLedger)) throw error;
      await inTurn(Math.min(weight + error.bytes, MOST_WEIGHT), false);
    }
  }
}

function weightOf(events: HealthEvent[]): number {
  return Math.min(
    events.reduce((sum, event) => sum + sizeWhenFolded(event), LEAST_WEIGHT),
    MOST_WEIGHT,
  );
}
