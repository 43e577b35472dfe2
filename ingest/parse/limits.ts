export const LIMITS = {
  batchBytes: 16 * 1024 * 1024,
  batchEvents: 20_000,
  /** Parsing costs memory by the value, so tiny ones need a bound of their own. */
  batchValues: 2_000_000,
  eventBytes: 64 * 1024,
  /** Each code is a fault of its own, with a copy of the event. */
  errorCodes: 256,
  nesting: 32,
} as const;

/** Why a batch is refused, with the HTTP status that says so. */
export class BadEvents extends Error {
  override name = 'BadEvents';

  constructor(
    readonly status: 400 | 413,
    cause: string,
    readonly index?: number,
    readonly field?: string,
  ) {
    super(index === undefined ? cause : `events[${index}]${field ? `.${field}` : ''} ${cause}`);
  }
}

export function tooManyBytes(): BadEvents {
  return new BadEvents(413, `the batch is larger than ${LIMITS.batchBytes / 2 ** 20} MiB; send it in parts`);
}

export function tooManyEvents(): BadEvents {
  return new BadEvents(413, `the batch has more than ${LIMITS.batchEvents} events; send it in parts`);
}

export function tooLargeEvent(index: number, note = ''): BadEvents {
  return new BadEvents(413, `is larger than ${LIMITS.eventBytes / 1024} KiB${note}`, index);
}

/** Checks the whole event, unknown fields included. */
export function checkEventSize(event: unknown, index: number): void {
  let bytes = 0;
  function measure(value: unknown, depth: number): void {
    bytes += typeof value === 'string' ? Buffer.byteLength(value) + 1 : 1;
    if (bytes > LIMITS.eventBytes) throw tooLargeEvent(index);
    if (typeof value !== 'object' || value === null) return;
    if (depth > LIMITS.nesting) throw new BadEvents(400, `is nested deeper than ${LIMITS.nesting} levels`, index);
    if (!Array.isArray(value)) for (const key of Object.keys(value)) measure(key, depth);
    for (const item of Object.values(value)) measure(item, depth + 1);
  }
  measure(event, 1);
}
