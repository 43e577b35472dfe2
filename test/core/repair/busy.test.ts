import { expect, test } from 'vitest';
import { afterObservation } from '../../../core/repair/lifecycle.js';
import { policyOf } from '../support.js';
import { Story } from './story.js';

test("a request that was turned away has not been sent, even if the other's maintenance ends before its withdrawal", () => {
  const { request, node, now } = new Story(policyOf()).fault().intend().hear('busy');
  const next = afterObservation(request, { state: 'absent' }, node, now);
  expect(next.stall?.state).toBe('busy');
  expect(next.unconfirmed).toBeUndefined();
});
