import { Refusal, type Sender } from '../auth/sender.js';
import type { Room, Stay } from '../room.js';

const DEADLINE_MS = 60_000;
/** What a request takes before it has a body, and what each piece of that takes beside its bytes. */
export const REQUEST_BYTES = 8192;
const PIECE_BYTES = 256;
/** Each piece costs as much processor time as thousands of bytes do. */
const FREE_PIECES = 1000;
const LEAST_MEAN_PIECE = 64;

/** A request's body on its way in. It takes room as its bytes arrive, and gives it back however it ends. */
export class Upload {
  bytes = 0;
  private pieces = 0;
  private joinedPieces = 0;
  private isHandedOver = false;
  private readonly refusal = new AbortController();
  private readonly stay: Stay;
  private readonly deadline: NodeJS.Timeout;

  /** `from` tells apart the senders who share room. */
  constructor(
    room: Room,
    readonly sender: Sender,
    readonly from: string,
  ) {
    this.deadline = setTimeout(() => {
      this.refuse(new Refusal(503, `the request did not arrive within ${DEADLINE_MS / 1000} s; try again`));
    }, DEADLINE_MS).unref();
    this.stay = room.enter(from, () => this.refuse(overloaded()));
    this.stay.grow(REQUEST_BYTES);
  }

  /** Aborts with the error that the caller is to get. */
  get refused(): AbortSignal {
    return this.refusal.signal;
  }

  take(bytes: number): void {
    this.bytes += bytes;
    if (++this.pieces <= FREE_PIECES + this.bytes / LEAST_MEAN_PIECE) return this.stay.grow(bytes + PIECE_BYTES);
    this.refuse(new Refusal(400, `the request comes in pieces of under ${LEAST_MEAN_PIECE} bytes; send larger ones`));
  }

  /** Gives back what the pieces so far have taken beside their bytes. */
  joined(): void {
    this.stay.grow((this.joinedPieces - this.pieces) * PIECE_BYTES);
    this.joinedPieces = this.pieces;
  }

  finish(): void {
    clearTimeout(this.deadline);
  }

  refuse(error: Error): void {
    this.finish();
    this.stay.leave();
    this.refusal.abort(error);
  }

  /** For when the connection or the stream has closed. */
  abandon(): void {
    if (!this.isHandedOver && !this.refused.aborted) this.refuse(new Refusal(400, 'the request was cut off'));
  }

  /** Keeps the room until the work has ended, also if the caller hangs up. */
  async handOver<Result>(work: (stay: Stay) => Promise<Result>): Promise<Result> {
    this.finish();
    this.isHandedOver = true;
    try {
      return await work(this.stay);
    } finally {
      this.stay.leave();
    }
  }
}

export function overloaded(): Refusal {
  return new Refusal(503, 'overloaded; try again');
}
