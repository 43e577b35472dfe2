import type { Outlook, TurnInput, TurnResult } from '../contract/activities.js';
import type { Answer, PassResult } from '../contract/breaker.js';
import type { PermitRequest } from '../core/limits/breaker-state.js';
import type { BreakerCommand } from '../core/limits/upkeep.js';
import type { BreakerRuntime } from './runtime.js';

const MAX_HISTORY_LENGTH = 500;
const ROUTINE_WHILE_NODES_WAIT_MS = 5000;
const ROUTINE_WHILE_IDLE_MS = 60_000;

/** The one writer of the breaker's state. That is in MongoDB, so terminating this workflow loses nothing. */
export class BreakerRun {
  /** Set while a review is owed. */
  private returners?: string[];
  private anyWaiting = false;
  private lastRoutineAt = 0;
  private nextPass?: Promise<PassResult>;
  private lastTurn: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly runtime: BreakerRuntime,
    private readonly maxHistoryLength = MAX_HISTORY_LENGTH,
    private readonly idleRoutineMs = ROUTINE_WHILE_IDLE_MS,
  ) {}

  /** Callers share the pass that has yet to begin, so those who ask again after a timeout do not lengthen the line. */
  async protect(): Promise<PassResult> {
    this.nextPass ??= this.inTurn(() => {
      this.nextPass = undefined;
      return this.runtime.protect();
    });
    const { tried, marked, anyUrgent } = await this.nextPass;
    return { tried, marked, anyUrgent };
  }

  async ask(requests: PermitRequest[]): Promise<Answer[]> {
    return (await this.takeTurn({ requests })).answers;
  }

  async obey(command: BreakerCommand): Promise<boolean> {
    return (await this.takeTurn({ command })).obeyed;
  }

  review(nodes: string[] = []): void {
    this.returners = [...(this.returners ?? []), ...nodes];
  }

  async untilDueForRenewal(): Promise<void> {
    const isLong = (): boolean => this.runtime.historyReaches(this.maxHistoryLength);
    while (!isLong()) {
      const dueAt = this.routineAt();
      const routine = Date.now() >= dueAt;
      if (routine || this.returners) {
        const input = routine ? { routine } : { returners: this.returners };
        this.returners = undefined;
        await this.takeTurn(input).catch(() => undefined);
        if (routine) this.lastRoutineAt = Date.now();
      } else {
        const isDueSooner = (): boolean => this.returners !== undefined || this.routineAt() < dueAt || isLong();
        await this.runtime.waitUntil(isDueSooner, dueAt - Date.now());
      }
    }
  }

  private routineAt(): number {
    return this.lastRoutineAt + (this.anyWaiting ? ROUTINE_WHILE_NODES_WAIT_MS : this.idleRoutineMs);
  }

  private takeTurn(input: TurnInput): Promise<TurnResult> {
    return this.inTurn(() => this.runtime.takeTurn(input));
  }

  /** Handlers run side by side, so each takes its turn. A failure goes to the caller, who asks again. */
  private inTurn<Result extends Partial<Outlook>>(work: () => Promise<Result>): Promise<Result> {
    const turn = this.lastTurn.then(async () => {
      const result = await work();
      this.anyWaiting = result.anyWaiting ?? this.anyWaiting;
      if (result.details) this.runtime.showDetails(result.details);
      return result;
    });
    // After a failure the next routine look comes soon.
    this.lastTurn = turn.catch(() => (this.anyWaiting = true));
    return turn;
  }
}
