import type { IncomingEvent } from '../../core/event.js';
import { messageOf } from '../../core/text.js';
import type { Dispatcher } from '../../ingest/dispatcher.js';
import { LIMITS } from '../../ingest/parse/limits.js';
import { breathe } from '../../platform/breathe.js';
import { FairGate } from '../../platform/fair-gate.js';
import { KeyReused } from '../../platform/store/event-keys.js';
import { failureLog } from '../../platform/telemetry/failure-log.js';
import { happenings } from '../../platform/telemetry/happenings.js';
import { currentSpan, inSpan } from '../../platform/telemetry/tracing.js';
import { ANYONE, checkEvents, Refusal, type Sender } from '../auth/sender.js';
import { Room } from '../room.js';
import { overloaded, REQUEST_BYTES, Upload } from './upload.js';

export interface Receipt {
  accepted: number;
  repeats: number;
}

const MEBIBYTE = 2 ** 20;
const ROOM_BYTES = 4 * LIMITS.batchBytes;
/** Parsed, a batch can take ten times its bytes. Two of the largest leave space for small ones. */
const AT_WORK = { total: 2 * LIMITS.batchBytes + 8 * MEBIBYTE, share: MEBIBYTE };
/** A sender's small requests pass its large ones, since without tokens it may stand for many monitors. */
const SMALL_BYTES = 16_384;
/** What the kernel and Node.js buffer of a body that nobody reads yet. */
const UNREAD_BYTES = 65_536;
const IDEMPOTENCY_KEY = /^[\w.:-]{1,128}$/;

/** What gRPC and HTTP have in common: room, the sender's rights, and storing. Each turns a `Refusal` into its own answer. */
export class Intake {
  private readonly report = failureLog('journal');
  private readonly room = new Room(ROOM_BYTES);
  private readonly gate = new FairGate(AT_WORK);

  constructor(private readonly dispatcher: Pick<Dispatcher, 'accept'>) {}

  get bytesHeld(): number {
    return this.room.taken;
  }

  /** Learns who is calling, before any of the body is read. */
  async admit(address: string, identify: () => Promise<Sender>): Promise<Upload> {
    const sender = await new Promise<Sender>((resolve, reject) => {
      const atTheDoor = this.room.enter(address, () => reject(overloaded()));
      atTheDoor.grow(UNREAD_BYTES);
      identify()
        .finally(() => atTheDoor.leave())
        .then(resolve, reject);
    });
    return new Upload(this.room, sender, `${sender.name} ${sender.podUid ?? address}`);
  }

  /** `read` is called when the upload's turn has come. It yields nothing for a part that it skips. */
  store(upload: Upload, read: () => Iterable<IncomingEvent | undefined>, key: string | undefined): Promise<Receipt> {
    const { sender, from, bytes, refused } = upload;
    const lane = bytes > SMALL_BYTES ? `${from} in bulk` : from;
    return upload.handOver((stay) => {
      if (key !== undefined && !IDEMPOTENCY_KEY.test(key)) {
        throw new Refusal(400, 'Idempotency-Key must be given once, as 1 to 128 letters, digits or . _ : -');
      }
      const work = async (): Promise<Receipt> => {
        upload.joined();
        stay.pin();
        const events = await collect(read());
        checkEvents(sender, events);
        if (sender !== ANYONE) for (const event of events) event.sentBy = sender.name;
        return this.accept(events, lane, key && sender.podUid ? `${sender.podUid}#${key}` : key);
      };
      return this.gate.run(lane, bytes + REQUEST_BYTES, work, refused);
    });
  }

  /** For events that are read and checked already. */
  async accept(events: IncomingEvent[], lane: string, key?: string): Promise<Receipt> {
    const began = performance.now();
    const span = { parent: currentSpan(), attributes: { 'lazaret.events': events.length } };
    const stored = await inSpan('journal', span, () => this.dispatcher.accept(events, key, lane)).catch(
      (error: unknown) => {
        if (error instanceof KeyReused) throw new Refusal(400, error.message);
        this.report(error);
        throw new Refusal(503, `cannot store events in MongoDB: ${messageOf(error)}`);
      },
    );
    happenings.emit('eventsStored', events, (performance.now() - began) / 1000);
    return { accepted: events.length, repeats: events.length - stored };
  }
}

async function collect(reading: Iterable<IncomingEvent | undefined>): Promise<IncomingEvent[]> {
  const events: IncomingEvent[] = [];
  let parts = 0;
  for (const event of reading) {
    if (parts++ > 0) await breathe();
    if (event) events.push(event);
  }
  return events;
}
