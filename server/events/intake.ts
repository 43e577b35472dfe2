import type { IncomingEvent } from '../../core/event.js';
import { messageOf } from '../../core/text.js';
import type { Dispatcher } from '../../ingest/dispatcher.js';
import { LIMITS } from '../../ingest/parse/limits.js';
import { failureLog } from '../../platform/telemetry/failure-log.js';
import { happenings } from '../../platform/telemetry/happenings.js';
import { checkEvents, Refusal, type Sender } from '../auth/sender.js';

export interface Receipt {
  accepted: number;
  repeats: number;
}

const MAX_BYTES_IN_FLIGHT = 4 * LIMITS.batchBytes;
const IDEMPOTENCY_KEY = /^[\w.:-]{1,128}$/;

/** What gRPC and HTTP have in common: room, the sender's rights, and storing. Each turns a `Refusal` into its own answer. */
export class Intake {
  private readonly report = failureLog('journal');
  private bytesInFlight = 0;

  constructor(private readonly dispatcher: Dispatcher) {}

  /** Takes room for a batch, and returns the function that gives it back. */
  reserve(bytes: number): () => void {
    if (this.dispatcher.overloaded || this.bytesInFlight + bytes > MAX_BYTES_IN_FLIGHT) {
      throw new Refusal(503, 'overloaded; try again');
    }
    this.bytesInFlight += bytes;
    return () => (this.bytesInFlight -= bytes);
  }

  async store(sender: Sender, events: IncomingEvent[], key: string | undefined): Promise<Receipt> {
    if (key !== undefined && !IDEMPOTENCY_KEY.test(key)) {
      throw new Refusal(400, 'Idempotency-Key must be given once, as 1 to 128 letters, digits or . _ : -');
    }
    checkEvents(sender, events);
    const began = performance.now();
    const stored = await this.dispatcher
      .accept(events, key && sender.podUid ? `${sender.podUid}#${key}` : key)
      .catch((error: unknown) => {
        this.report(error);
        throw new Refusal(503, `cannot store events in MongoDB: ${messageOf(error)}`);
      });
    happenings.emit('eventsStored', events, (performance.now() - began) / 1000);
    return { accepted: events.length, repeats: events.length - stored };
  }
}
