/**
 * Lets callers share round trips. One is under way at a time, and the calls that come meanwhile share the next.
 * A batch starts only after each of its calls was made, so no caller gets an answer older than its question.
 */
export function batched<In, Out>(
  run: (inputs: In[]) => Promise<Out[]>,
  maxSize: number = 200,
): (input: In) => Promise<Out | undefined> {
  let gathering: { inputs: In[]; outputs: Promise<Out[]> } | undefined;
  let previous: Promise<unknown> = Promise.resolve();

  function gather(): NonNullable<typeof gathering> {
    const inputs: In[] = [];
    const outputs = previous.then(() => {
      if (gathering?.inputs === inputs) gathering = undefined;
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
