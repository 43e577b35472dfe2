import { takeTurn } from '../../../activities/breaker.js';
import type { Context } from '../../../activities/context.js';
import { protect } from '../../../activities/protect.js';
import type { Outlook } from '../../../contract/activities.js';
import type { Answer, PassResult } from '../../../contract/breaker.js';
import type { PermitRequest } from '../../../core/limits/breaker-state.js';
import type { BreakerCommand } from '../../../core/limits/upkeep.js';
import { BreakerRun } from '../../../workflows/breaker.js';
import { Bell } from './clock.js';
import { tolerate, type Host } from './host.js';
import { Outage } from './network.js';

const PASS_TIMEOUT_MS = 15_000;
const NUDGE_DELAY_MS = 200;
const LATEST_WHILE_NODES_WAIT_MS = 5 * 60_000;

/** Runs the real breaker workflow. While nothing else happens its timer fires ever later, so that a year is quick. */
export class SimulatedBreaker {
  private readonly bell: Bell;
  private run?: BreakerRun;
  private returners?: string[];
  private quietRoutines = 0;
  private anyWaiting = false;

  constructor(private readonly host: Host) {
    this.bell = new Bell(host.clock);
  }

  protect(): Promise<PassResult> {
    return this.started().protect();
  }

  ask(requests: PermitRequest[]): Promise<Answer[]> {
    return this.started().ask(requests);
  }

  obey(command: BreakerCommand): Promise<boolean> {
    return this.started().obey(command);
  }

  nudge(node?: string): void {
    if (!this.returners) this.host.clock.after(NUDGE_DELAY_MS, () => this.review());
    this.returners = [...(this.returners ?? []), ...(node ? [node] : [])];
  }

  private review(): void {
    this.started().review(this.returners);
    this.returners = undefined;
    this.bell.ring();
  }

  private started(): BreakerRun {
    if (this.run) return this.run;
    const run = (this.run = new BreakerRun({
      takeTurn: (input) => this.turn(async (context) => (await takeTurn(context, input)).result, input.routine),
      protect: () => this.turn((context) => this.pass(context)),
      waitUntil: (isTrue, timeout = Infinity) => this.wait(isTrue, timeout),
      showDetails: () => undefined,
      historyReaches: () => false,
    }));
    this.host.clock.after(0, () => run.untilDueForRenewal());
    return run;
  }

  private wait(isTrue: () => boolean, timeout: number): Promise<void> {
    const { quietRoutines } = this;
    const late = Math.min(timeout * 2 ** quietRoutines, this.anyWaiting ? LATEST_WHILE_NODES_WAIT_MS : Infinity);
    return this.bell.until(() => isTrue() || this.quietRoutines < quietRoutines, late);
  }

  /** Temporal gives up on a pass that stalls, though it will go on. */
  private pass(context: Context): ReturnType<typeof protect> {
    const { clock } = this.host;
    const running = protect(context, (milliseconds) => clock.sleep(milliseconds));
    running.catch((error: unknown) => tolerate(clock, error));
    return Promise.race([running, clock.sleep(PASS_TIMEOUT_MS).then(() => Promise.reject(new Outage('it timed out')))]);
  }

  private async turn<Result extends Partial<Outlook>>(
    work: (context: Context) => Promise<Result>,
    isRoutine = false,
  ): Promise<Result> {
    const { clock, network } = this.host;
    try {
      const result = await work(this.host.contextOver(network.connect()));
      this.quietRoutines = isRoutine ? this.quietRoutines + 1 : 0;
      this.anyWaiting = result.anyWaiting ?? this.anyWaiting;
      return result;
    } catch (error) {
      this.quietRoutines = 0;
      tolerate(clock, error);
      throw new Outage('the breaker did not answer');
    } finally {
      clock.after(0, () => this.bell.ring());
    }
  }
}
