import { expect, test } from 'vitest';
import { compileRule } from '../../config/rules.js';

const reviewOf = (expression: string) =>
  compileRule(expression.includes('node.') ? 'Node' : 'HealthEvent', expression).expression.review;

test.each([
  [
    "event.agent == 'a' && event.isFatal && 'b' == event.agent",
    "event.agent cannot be both 'a' and 'b'; did you mean ||",
  ],
  ['event.isFatal && !event.isFatal', 'cannot be both true and false'],
  ['event.recommendedAction == 15 && event.recommendedAction == 24', 'both 15 and 24'],
  ["node.metadata.labels['pool'] == 'a' && node.metadata.labels['pool'] == 'b'", "labels['pool'] cannot be both"],
  ['event.isHealthy == true', 'clears faults without a rule'],
])('%s never matches', (expression, why) => {
  expect(reviewOf(expression)).toMatchObject({ neverMatches: true, mistakes: [expect.stringContaining(why)] });
});

test.each([
  "event.agent == 'a' || event.agent == 'b'",
  "event.agent != 'a' && event.agent != 'b'",
  "event.agent == 'a' && (event.agent == 'b' || event.isFatal)",
  "event.agent == 'a' && event.checkName == 'b' && event.isFatal && event.isFatal == true",
  'event.isHealthy == false && !event.isHealthy',
  "node.metadata.labels['a'] == 'x' && node.metadata.labels['b'] == 'y'",
])('%s is as it should be', (expression) => {
  expect(reviewOf(expression)).toMatchObject({ neverMatches: false, mistakes: [] });
});
