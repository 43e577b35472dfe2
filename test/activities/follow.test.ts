import { expect, test, vi } from 'vitest';
import { followOrder } from '../../activities/follow.js';
import { followOnce } from '../../activities/requests.js';
import { withOrder } from '../../core/repair/request.js';
import { Story } from '../core/repair/story.js';
import { policyOf } from '../core/support.js';

vi.mock('../../activities/requests.js');

test('a withdrawal that could not go out at once is tried again, however quiet its request is', async () => {
  const story = new Story(policyOf()).fault().intend().hear('running');
  const job = { store: { ledgers: { read: async () => story } }, signal: new AbortController().signal };
  vi.mocked(followOnce)
    .mockImplementationOnce(async () => {
      story.ledger = withOrder(story.ledger, { ...story.order, withdrawal: { since: story.now, done: false } });
    })
    .mockResolvedValueOnce('withdrawn');
  const lookOut = vi.fn();
  expect(await followOrder(job, { lookOut })).toBe('withdrawn');
  expect(lookOut).not.toHaveBeenCalled();
});
