import { SendError, type EventInput } from '../client/send.js';
import { NODE_AGENT } from '../core/detection/settings.js';
import { messageOf } from '../core/text.js';
import type { Spool } from './spool.js';

/** Once it returns, the events are stored, or printed. */
export type Deliver = (events: EventInput[]) => Promise<unknown>;

const BATCH_EVENTS = 500;

/** Empties the spool, in its order. An event that Lazaret will never take does not hold up the others. */
export class Courier {
  constructor(
    private readonly spool: Spool,
    private readonly deliver: Deliver,
    private readonly warn: (problem: string) => void,
  ) {}

  /** Throws if Lazaret is away, or does not accept the agent. What is left stays in the spool. */
  async sendAll(): Promise<void> {
    while (this.spool.length > 0) await this.send(this.spool.list().slice(0, BATCH_EVENTS));
  }

  private async send(events: EventInput[]): Promise<void> {
    try {
      await this.deliver(events);
    } catch (error) {
      const status = error instanceof SendError ? error.status : undefined;
      if (status === 403 && events.some(isPrivileged)) {
        // The fault still counts, with an ordinary quarantine and drain. If the agent itself is refused, this throws.
        await this.deliver(events.map((event) => (isPrivileged(event) ? withoutPrivileges(event) : event)));
        this.warn(`sent another monitor's events without their overrides: ${messageOf(error)}`);
      } else if (status !== 400 && status !== 413) throw error;
      else if (events.length > 1) {
        for (const half of [events.slice(0, events.length / 2), events.slice(events.length / 2)]) await this.send(half);
      } else if (events[0]?.agent === NODE_AGENT) {
        // The agent's own are valid, so this is the answer of some other server, such as a proxy.
        throw error;
      } else this.warn(`dropped an event of ${events[0]?.agent}: ${messageOf(error)}`);
    }
    this.spool.remove(events);
  }
}

function isPrivileged({ quarantineOverrides, drainOverrides }: EventInput): boolean {
  return [quarantineOverrides?.force, drainOverrides?.force, drainOverrides?.skip].includes(true);
}

function withoutPrivileges({ quarantineOverrides, drainOverrides, ...event }: EventInput): EventInput {
  return { ...event, quarantineOverrides: { force: false, skip: quarantineOverrides?.skip ?? false } };
}
