import { setTimeout as sleep } from 'node:timers/promises';

const MAX_BATCH = 200;
const BUSY_CALLS_PER_SECOND = 40;
const GATHER_WHEN_BUSY_MS = 15;

/**
 * Lets callers share round trips. A call that is alone goes at once; in a burst it waits a moment for company.
 * A batch starts only after each of its calls was made, so no caller gets an answer older than its question.
 */
export function batched<In, Out>(run: (inputs: In[]) => Promise<Out[]>): (input: In) => Promise<Out | undefined> {
  let gathering: { inputs: In[]; outputs: Promise<Out[]> } | undefined;
  let previous: Promise<unknown> = Promise.resolve();
  const pace = { callsPerSecond: 0, at: 0 };

  function gather(): NonNullable<typeof gathering> {
    const inputs: In[] = [];
    const company = pace.callsPerSecond > BUSY_CALLS_PER_SECOND ? sleep(GATHER_WHEN_BUSY_MS) : undefined;
    const outputs = Promise.all([previous, company]).then(() => {
      if (gathering?.inputs === inputs) gathering = undefined;
      return run(inputs);
    });
    previous = outputs.catch(() => undefined);
    return { inputs, outputs };
  }

  return async (input) => {
    const now = performance.now();
    pace.callsPerSecond = 1 + pace.callsPerSecond * Math.exp((pace.at - now) / 1000);
    pace.at = now;
    if (!gathering || gathering.inputs.length === MAX_BATCH) gathering = gather();
    const index = gathering.inputs.push(input) - 1;
    return (await gathering.outputs)[index];
  };
}
