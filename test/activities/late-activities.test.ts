import { expect, test } from 'vitest';
import { askPermit } from '../../activities/permits.js';
import { stage } from './stage.js';

test('a late request for a permit that the node does not need takes none', async () => {
  const { world, play, fault } = await stage({ dryRun: true });
  await play(() => fault('n1'));
  await play((context) => askPermit({ ...context, node: 'n1', signal: new AbortController().signal }, 'disrupt'));
  expect(world.database.breaker.state?.permits ?? []).toEqual([]);
});

test('a trip or a reset that is delivered twice gets the same answer, and acts once', async () => {
  const { world, play, clock } = await stage();
  const signature = { by: 'a', at: clock.now, reason: 'a test' };
  const answers: boolean[] = [];
  const trip = { kind: 'trip', ...signature } as const;
  const reset = { kind: 'reset', dismissHeld: false, ...signature } as const;
  for (const command of [trip, trip, { ...trip, by: 'b' }, reset, reset, { ...reset, by: 'b' }])
    await play(async () => answers.push(await world.breaker.obey(command)));
  expect(answers).toEqual([true, true, false, true, true, false]);
});
