import { expect, test } from 'vitest';
import { toDecision } from '../../../core/decision.js';
import { afterObservation, type Observation } from '../../../core/repair/lifecycle.js';
import { worthRecordingAt } from '../../../core/repair/take-up.js';
import { policyOf } from '../support.js';
import { Story } from './story.js';

const SILENT = { state: 'not-begun', silent: true } as const;
const sent = () => new Story(policyOf()).fault().intend().hear('running');

function patienceWith(story: Story, seen: Observation) {
  story.next();
  const { request, node, ledger, now } = story;
  return Math.max(0, worthRecordingAt(request, afterObservation(request, seen, node, now), ledger) - request.createdAt);
}

test.for<[Observation, number]>([
  [{ state: 'running' }, Infinity],
  [SILENT, 120_000],
  [{ state: 'not-begun', why: 'awaiting approval' }, 2000],
  [{ state: 'not-begun', lasting: true }, 0],
  [{ state: 'busy' }, 0],
  [{ state: 'failed' }, 0],
])('%j is recorded after %d ms', ([seen, patience]) => {
  expect(patienceWith(sent(), seen)).toBe(patience);
});

test('once the fault clears, the request is looked at anew, and that it has not begun is recorded at once', () => {
  const story = sent();
  const keyNow = () => toDecision(story.change((ledger) => ledger).ledger, story.next(), story.now).key;
  const before = keyNow();
  expect(patienceWith(story.clear(), SILENT)).toBe(0);
  expect(keyNow()).not.toBe(before);
});
