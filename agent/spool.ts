import type { EventInput } from '../client/send.js';

const SPOOL_LIMITS = { events: 5000, bytes: 2 * 2 ** 20 };
/** It is cut to this share of its limits, so that not every new event costs a search. */
const AFTER_CUT = 0.9;

/** The events that Lazaret has yet to take, oldest first, within bounds. */
export class Spool {
  private readonly sizes = new Map<EventInput, number>();
  private bytes = 0;

  constructor(
    private readonly onDrop: (count: number) => void,
    private readonly limits = SPOOL_LIMITS,
  ) {}

  get length(): number {
    return this.sizes.size;
  }

  list(): EventInput[] {
    return [...this.sizes.keys()];
  }

  has(event: EventInput): boolean {
    return this.sizes.has(event);
  }

  /** Other monitors may fill half of it. They can try again, and the kernel cannot. */
  hasRoomFor(events: EventInput[]): boolean {
    const bytes = this.bytes + Buffer.byteLength(JSON.stringify(events));
    return this.length + events.length <= this.limits.events / 2 && bytes <= this.limits.bytes / 2;
  }

  add(event: EventInput): void {
    const size = Buffer.byteLength(JSON.stringify(event));
    this.sizes.set(event, size);
    this.bytes += size;
    if (this.isOver(1)) this.cut();
  }

  remove(events: EventInput[]): void {
    for (const event of events) {
      this.bytes -= this.sizes.get(event) ?? 0;
      this.sizes.delete(event);
    }
  }

  private isOver(share: number): boolean {
    return this.length > share * this.limits.events || this.bytes > share * this.limits.bytes;
  }

  /** First go those that a later one repeats, then those that are not fatal, then health, and fatal faults last. */
  private cut(): void {
    const events = this.list();
    const newest = new Set(new Map(events.map((event) => [kindOf(event), event])).values());
    const worth = (event: EventInput): number =>
      newest.has(event) ? (event.isHealthy ? 2 : event.isFatal ? 3 : 1) : 0;
    for (const event of events.toSorted((a, b) => worth(a) - worth(b))) {
      if (!this.isOver(AFTER_CUT)) break;
      this.remove([event]);
    }
    this.onDrop(events.length - this.length);
  }
}

function kindOf({ agent, checkName, errorCode, entitiesImpacted, isHealthy, isFatal }: EventInput): string {
  return JSON.stringify([agent, checkName, errorCode, entitiesImpacted, isHealthy, isFatal]);
}
