import { setTimeout as sleep } from 'node:timers/promises';

export interface Batching {
  maxSize?: number;
  /** How long a call waits for company in a burst. */
  gatherMs?: number;
  /** Whether a call that is alone waits too. */
  unhurried?: boolean;
}

/** For bookkeeping that nobody waits for. It keeps out of the way of the cordon that it follows. */
export const UNHURRIED: Batching = { gatherMs: 100, unhurried: true };

const BUSY_BATCH_SIZE = 1.5;
const STILL_BUSY_FOR_GATHERS = 5;

/**
 * Lets callers share round trips. By default a call that is alone goes at once; in a burst it waits a moment for company.
 * A batch starts only after each of its calls was made, so no caller gets an answer older than its question.
 */
export function batched<In, Out>(
  run: (inputs: In[]) => Promise<Out[]>,
  { maxSize = 200, gatherMs = 10, unhurried }: Batching = {},
): (input: In) => Promise<Out | undefined> {
  let gathering: { inputs: In[]; outputs: Promise<Out[]> } | undefined;
  let previous: Promise<unknown> = Promise.resolve();
  let usualSize = 1;
  let lastStartedAt = 0;

  function gather(): NonNullable<typeof gathering> {
    const inputs: In[] = [];
    if (performance.now() - lastStartedAt > STILL_BUSY_FOR_GATHERS * gatherMs) usualSize = 1;
    const company = unhurried || usualSize > BUSY_BATCH_SIZE ? sleep(gatherMs) : undefined;
    const outputs = Promise.all([previous, company]).then(() => {
      if (gathering?.inputs === inputs) gathering = undefined;
      usualSize = (3 * usualSize + Math.min(inputs.length, 4)) / 4;
      lastStartedAt = performance.now();
      return run(inputs);
    });
    previous = outputs.catch(() => undefined);
    return { inputs, outputs };
  }

  return async (input) => {
    if (!gathering || gathering.inputs.length === maxSize) gathering = gather();
    const index = gathering.inputs.push(input) - 1;
    return (await gathering.outputs)[index];
  };
}
