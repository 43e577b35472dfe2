import { setTimeout as sleep } from 'node:timers/promises';

const MAX_BATCH = 200;
const BUSY_BATCH_SIZE = 1.5;
const STILL_BUSY_MS = 50;
const GATHER_WHEN_BUSY_MS = 10;

/**
 * Lets callers share round trips. A call that is alone goes at once; in a burst it waits a moment for company.
 * A batch starts only after each of its calls was made, so no caller gets an answer older than its question.
 */
export function batched<In, Out>(run: (inputs: In[]) => Promise<Out[]>): (input: In) => Promise<Out | undefined> {
  let gathering: { inputs: In[]; outputs: Promise<Out[]> } | undefined;
  let previous: Promise<unknown> = Promise.resolve();
  let usualSize = 1;
  let lastStartedAt = 0;

  function gather(): NonNullable<typeof gathering> {
    const inputs: In[] = [];
    const busy = usualSize > BUSY_BATCH_SIZE && performance.now() - lastStartedAt < STILL_BUSY_MS;
    const company = busy ? sleep(GATHER_WHEN_BUSY_MS) : undefined;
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
    if (!gathering || gathering.inputs.length === MAX_BATCH) gathering = gather();
    const index = gathering.inputs.push(input) - 1;
    return (await gathering.outputs)[index];
  };
}
