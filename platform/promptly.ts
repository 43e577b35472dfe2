import { setTimeout as sleep } from 'node:timers/promises';

export type Pause = (milliseconds: number) => Promise<unknown>;

/**
 * Waits for calls for as long as their answers keep coming, and gives up on the rest after a silence of `patience`
 * milliseconds. A call that has failed or is still under way has no answer.
 */
export async function promptly<Answer>(
  calls: Promise<Answer>[],
  patience: number,
  pause: Pause = (milliseconds) => sleep(milliseconds, undefined, { ref: false }),
): Promise<(Answer | undefined)[]> {
  const answers = Array.from<Answer | undefined>({ length: calls.length });
  let [unsettled, heardAt] = [calls.length, Date.now()];
  const all = Promise.all(
    calls.map(async (call, index) => {
      answers[index] = await call.catch(() => undefined);
      [unsettled, heardAt] = [unsettled - 1, Date.now()];
    }),
  );
  while (unsettled > 0 && Date.now() < heardAt + patience)
    await Promise.race([all, pause(heardAt + patience - Date.now())]);
  return [...answers];
}
