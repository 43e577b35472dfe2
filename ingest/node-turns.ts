import type { HealthEvent } from '../core/event.js';
import { KeyedQueue } from '../platform/keyed-queue.js';

interface Turn {
  events: HealthEvent[];
  done: Promise<void>;
  settle(result: Promise<void>): void;
}

const NODES_AT_ONCE = 128;
const EVENTS_PER_TURN = 400;

/** Nodes take turns with a bounded number of events each, so that a noisy node cannot keep the others waiting. */
export class NodeTurns {
  private readonly waiting = new Map<string, Turn[]>();
  private readonly queue = new KeyedQueue<void>(
    NODES_AT_ONCE,
    (node) => this.takeTurn(node),
    () => undefined,
  );

  constructor(private readonly work: (node: string, events: HealthEvent[]) => Promise<void>) {}

  /** Settles as the turn does in which these events are worked on. */
  add(node: string, events: HealthEvent[]): Promise<void> {
    const turns = this.waiting.get(node) ?? [];
    let turn = turns.at(-1);
    if (!turn || turn.events.length >= EVENTS_PER_TURN) turns.push((turn = newTurn()));
    turn.events.push(...events);
    this.waiting.set(node, turns);
    this.queue.add(node);
    return turn.done;
  }

  private async takeTurn(node: string): Promise<void> {
    const turns = this.waiting.get(node) ?? [];
    const turn = turns.shift();
    if (turns.length === 0) this.waiting.delete(node);
    else this.queue.add(node);
    turn?.settle(this.work(node, turn.events));
    await turn?.done;
  }
}

function newTurn(): Turn {
  let settle!: Turn['settle'];
  const done = new Promise<void>((resolve) => (settle = resolve));
  return { events: [], done, settle };
}
