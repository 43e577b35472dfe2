import { setImmediate as nextTurn } from 'node:timers/promises';

/** Another sender's event needs some twenty turns of the event loop to reach its ledger. */
const SLICE_MS = 10;

let sliceEndsAt: number | undefined;
let line = Promise.resolve();

/**
 * Await this between the pieces of long work. All such work shares one slice of each turn of the event loop, however
 * many tasks there are, so that sockets and timers get their turn.
 */
export function breathe(): Promise<void> {
  // One at a time, or all who come together would find the slice still unused.
  line = line.then(async () => {
    while (performance.now() >= presentSliceEnd()) await nextTurn();
  });
  return line;
}

function presentSliceEnd(): number {
  if (sliceEndsAt === undefined) {
    sliceEndsAt = performance.now() + SLICE_MS;
    setImmediate(() => (sliceEndsAt = undefined));
  }
  return sliceEndsAt;
}
