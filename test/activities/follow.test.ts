import { expect, test, vi } from 'vitest';
import { followRequest } from '../../activities/follow.js';
import { followOnce } from '../../activities/follow-once.js';
import { Story } from '../core/repair/story.js';
import { policyOf } from '../core/support.js';

vi.mock('../../activities/follow-once.js');
vi.mock('../../activities/providers/index.js', () => ({ providerFor: () => ({ homeOf: async () => ({}) }) }));

test('a withdrawal that could not go out at once is tried again, however quiet its request is', async () => {
  const { request, now } = new Story(policyOf()).fault().intend().hear('running');
  const withdrawing = { ...request, withdrawal: { since: now, done: false } };
  vi.mocked(followOnce)
    .mockImplementationOnce(async (_ctx, beforeLook) => {
      await beforeLook?.(request);
      return { request: withdrawing, lookAgainAt: Infinity };
    })
    .mockResolvedValueOnce({ change: 'withdrawn' });
  const lookout = { sawNothing: () => true, sleep: vi.fn(), close: vi.fn() };
  expect(await followRequest({ signal: new AbortController().signal }, { lookOut: () => lookout })).toBe('withdrawn');
  expect([lookout.sleep.mock.calls.length, lookout.close.mock.calls.length]).toEqual([0, 1]);
});
