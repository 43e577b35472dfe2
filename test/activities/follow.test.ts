import { expect, test, vi } from 'vitest';
import { followRequest } from '../../activities/follow.js';
import { followOnce } from '../../activities/follow-once.js';
import { withRequest } from '../../core/repair/episode-requests.js';
import { Story } from '../core/repair/story.js';
import { policyOf } from '../core/support.js';

vi.mock('../../activities/follow-once.js');

test('a withdrawal that could not go out at once is tried again, however quiet its request is', async () => {
  const story = new Story(policyOf()).fault().intend().hear('running');
  const ctx = { store: { ledgers: { read: async () => story } }, signal: new AbortController().signal };
  vi.mocked(followOnce)
    .mockImplementationOnce(async () => {
      story.ledger = withRequest(story.ledger, { ...story.request, withdrawal: { since: story.now, done: false } });
    })
    .mockResolvedValueOnce('withdrawn');
  const lookOut = vi.fn();
  expect(await followRequest(ctx, { lookOut })).toBe('withdrawn');
  expect(lookOut).not.toHaveBeenCalled();
});
