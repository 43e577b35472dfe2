import { once } from 'node:events';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, it } from 'vitest';
import { withDeadline } from '../../platform/deadline.js';

it('a deadline outlives a garbage collection', async () => {
  setFlagsFromString('--expose-gc');
  const collect = runInNewContext('gc') as () => void;
  const signal = withDeadline(new AbortController().signal, 100);
  const aborted = once(signal, 'abort');
  await nextTurn();
  collect();
  await aborted;
  expect(signal.reason).toMatchObject({ name: 'TimeoutError' });
});
