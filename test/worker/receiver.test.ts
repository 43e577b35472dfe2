import { afterEach, expect, test, vi } from 'vitest';
import { parseConfig } from '../../config/load.js';
import { postJson } from '../../platform/webhook.js';
import { headersOf, routingKeyOf, urlOf } from '../../worker/notifications/receiver.js';
import { Rounds } from '../../worker/notifications/rounds.js';
import { startPagers } from '../support/pagers.js';

const LOCAL = 'http://127.0.0.1/hook';
const webhookOf = (written: object) =>
  parseConfig({ notifications: { webhooks: { a: written } } }, {}, { file: '/etc/lazaret/a.yaml' }).notifications
    .webhooks.a!;

afterEach(() => (vi.unstubAllEnvs(), vi.useRealTimers()));

test.each([
  [{ secretEnv: 'A' }, 'webhooks.a.url: is required'],
  [{ url: LOCAL }, 'exactly one of secretFile and secretEnv'],
  [{ format: 'slack' }, 'exactly one of secretFile and secretEnv'],
  [{ format: 'pagerduty', url: LOCAL }, 'exactly one of secretFile and secretEnv'],
  [{ format: 'teams', url: LOCAL }, 'must be one of cloudevents, slack, pagerduty'],
  [{ format: 'slack', url: LOCAL, phases: ['stuck'] }, 'must be one of pending, held'],
  [{ format: 'slack', url: LOCAL, headers: { 'Content-Type': 'a' } }, 'a header that Lazaret leaves to you'],
  [{ format: 'slack', url: LOCAL, headers: { a: 'hunter2\nb: c' } }, /headers\.a: must be one line of ASCII$/],
])('the webhook %j is refused', (written, message) => {
  expect(() => webhookOf(written)).toThrow(message);
});

test("a header's file is found beside the config", () => {
  const { headers } = webhookOf({ format: 'Slack', url: LOCAL, headers: { Authorization: { secretFile: 'token' } } });
  expect(headers).toEqual({ Authorization: { secretFile: '/etc/lazaret/token' } });
});

test('secrets are read for each call, and one that cannot be used is not quoted', async () => {
  const webhook = webhookOf({ format: 'slack', secretEnv: 'A', headers: { a: { secretEnv: 'A' }, b: 'plain' } });
  vi.stubEnv('A', `${LOCAL}\r\n`);
  expect([await urlOf(webhook), await headersOf(webhook)]).toEqual([LOCAL, { a: LOCAL, b: 'plain' }]);
  vi.stubEnv('A', 'hunter2\nhunter3');
  await expect(urlOf(webhook)).rejects.toThrow(/^Slack's URL in \$A is not valid$/);
  await expect(headersOf(webhook)).rejects.toThrow(/^the header a in \$A is not valid$/);
  vi.stubEnv('A', '');
  await expect(routingKeyOf(webhook)).rejects.toThrow('the routing key in $A is missing or empty');
});

test('a receiver that asks for a pause gets it, and the error leaves its path out', async () => {
  const pagers = await startPagers();
  pagers.outage.status = 429;
  const { signal } = new AbortController();
  const error = await postJson(pagers.slackUrl, { body: '{}', headers: {}, about: 'a page' }, signal).catch((e) => e);
  pagers.close();
  expect(error.message).toBe(`the webhook at ${new URL(pagers.slackUrl).origin} answered 429 to a page`);

  vi.useFakeTimers({ toFake: ['Date'] });
  const rounds = new Rounds();
  rounds.start('a', signal, () => Promise.reject(error));
  await rounds.idle();
  const isFreeAfter = (milliseconds: number) => (vi.setSystemTime(Date.now() + milliseconds), rounds.isFree('a'));
  expect([isFreeAfter(999), isFreeAfter(1)]).toEqual([false, true]);
});
