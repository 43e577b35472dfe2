import fc from 'fast-check';
import { expect, test } from 'vitest';
import { pagerDutyEvent, slackMessage, type Letter } from '../../../core/paging/formats.js';
import { pagerDutySchema, ROUTING_KEY, slackSchema } from '../../support/pagers.js';
import { NOW } from '../support.js';

function letter(text: string, action: Letter['action'] = 'trigger', node = 'gpu-2'): Letter {
  const need = { key: `node/${node}`, gist: 'a', title: `${node} needs a person`, node, cause: `waiting for ${text}` };
  const page = { ...need, severity: 'error' as const, remedy: `lazaret retry ${node}`, openedAt: NOW };
  return { action, page, source: '//lazaret/a', faults: [text, text, text, text] };
}

test('both formats carry the cause and the remedy, and PagerDuty resolves what it has triggered', () => {
  const slack = slackSchema.parse(slackMessage(letter('a cable')));
  expect(slack.text.split('\n')).toEqual([
    'gpu-2 needs a person',
    'Cause: waiting for a cable',
    'Faults: a cable; a cable; a cable and 1 more',
    'Remedy: lazaret retry gpu-2',
  ]);
  const keys = { routing_key: ROUTING_KEY, dedup_key: '//lazaret/a/node/gpu-2' };
  expect(pagerDutyEvent(letter('a cable'), ROUTING_KEY)).toMatchObject({
    ...keys,
    payload: {
      summary: 'gpu-2 needs a person: waiting for a cable',
      custom_details: { Remedy: 'lazaret retry gpu-2' },
    },
  });
  expect(pagerDutyEvent(letter('a cable', 'resolve'), ROUTING_KEY)).toEqual({ ...keys, event_action: 'resolve' });
});

test("any event's text stays within the limits, and makes no mention or link", () => {
  const markup = ['<!channel>', '<@U123>', '@here', '<https://example.com|a>', 'www.example.com', '&', '\n', '😀', ' '];
  const part = fc.tuple(fc.constantFrom(...markup), fc.constantFrom(1, 1, 37, 900));
  const text = fc.array(part).map((parts) => parts.map(([one, times]) => `${one} `.repeat(times)).join(''));
  const node = fc.constantFrom('a', 'n'.repeat(253));
  const property = fc.property(text, fc.constantFrom('trigger', 'resolve'), node, (...drawn) => {
    const slack = JSON.stringify(slackSchema.parse(slackMessage(letter(...drawn))));
    const event = JSON.stringify(pagerDutySchema.parse(pagerDutyEvent(letter(...drawn), ROUTING_KEY)));
    expect(slack).not.toMatch(/[<>]|&(?!amp;|lt;|gt;)/);
    expect(slack + event).not.toMatch(/:\/\/example|www\.example|@here|@U123|\\ud83d/);
  });
  fc.assert(property, { seed: 22, numRuns: 200 });
});
