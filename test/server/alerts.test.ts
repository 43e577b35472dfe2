import { afterAll, beforeAll, beforeEach, expect, test, vi } from 'vitest';
import { parseConfig } from '../../config/load.js';
import type { IncomingEvent } from '../../core/event.js';
import type { Store } from '../../platform/store/store.js';
import { log } from '../../platform/telemetry/log.js';
import { Intake } from '../../server/events/intake.js';
import { Listeners } from '../../server/listeners.js';
import { alertOf, notificationOf } from '../support/alerts.js';
import { freeListeners } from '../support/lazaret.js';

const TOKEN = 't'.repeat(32);
const accept = vi.fn((events: IncomingEvent[]) => Promise.resolve(events.length));
const intake = new Intake({ accept });
const stored = () => accept.mock.calls.flatMap(([events]) => events);
const alert = (labels = {}) => alertOf(labels, Date.now());
let listeners: Listeners, url: string;

async function post(body: string | Buffer, headers: object = { authorization: `Bearer ${TOKEN}` }) {
  const response = await fetch(`${url}/v1/alertmanager`, { method: 'POST', body, headers: { ...headers } });
  return { status: response.status, ...((await response.json()) as object) };
}

beforeAll(async () => {
  log.level = 'silent';
  vi.stubEnv('TOKEN', TOKEN);
  const config = parseConfig({
    listen: await freeListeners(),
    auth: {
      mode: 'token',
      serviceAccounts: { ownNode: [] },
      staticTokens: { am: { secretEnv: 'TOKEN', nodes: ['n*'] } },
    },
    alertmanager: { rules: [{ match: 'severity!=info', isFatal: true }] },
  });
  listeners = await Listeners.prepare(config);
  url = await listeners.open({ store: {} as Store, intake, checkReady: () => Promise.resolve() });
});
beforeEach(() => void accept.mockClear());
afterAll(() => listeners.close());

test('skips each alert that it cannot take, says why, and takes the rest of the group', async () => {
  const many = (count: number, value: string) =>
    Object.fromEntries(Array.from({ length: count }, (_, index) => [`label${index}`, value]));
  const alerts = [
    alert({ node: '' }),
    alert({ node: 'not a node' }),
    alert({ alertname: '' }),
    { ...alert(), status: 'pending' },
    { ...alert(), startsAt: 'yesterday' },
    null,
    alert(many(100, 'x'.repeat(1000))),
    alert(many(2100, '')),
    alert({ node: 'other' }),
    alert({ severity: 'info', node: '' }),
    { ...alert({ node: 'n2' }), annotations: { description: 'x'.repeat(1_000_000) } },
    { ...alert(), annotations: { description: 'x'.repeat(2_000_000) } },
    alertOf({ node: 'n3' }, 1000, 2000),
  ];
  expect(await post(notificationOf(alerts, { truncatedAlerts: 7 }))).toEqual({
    ...{ status: 202, accepted: 2, repeats: 0, unmatched: 1, invalid: 9, forbidden: 1, truncated: 7 },
    problems: [
      'Alertmanager has left out 7 alerts; set max_alerts to 0',
      'alerts[0].labels.node of DiskFailing is missing; see nodeLabel',
      `alerts[1].labels.node of DiskFailing must be a node's name, not "not a node"`,
      'alerts[2].labels.alertname is required',
      'alerts[3].status must be firing or resolved, not "pending"',
      expect.stringMatching(/^alerts\[4\]\.startsAt must be an RFC 3339 time/),
      'alerts[5] must be an object, not null',
      'alerts[6].labels are larger than 64 KiB',
      'alerts[7] has more than 2000 values',
      'the token am may speak only for n*, not for other',
    ],
  });
  expect(stored()).toMatchObject([
    { nodeName: 'n2', isFatal: true },
    { nodeName: 'n3', isHealthy: true },
  ]);
});

test('refuses a stranger, a browser, and a group in which no alert is allowed', async () => {
  const body = notificationOf([alert()]);
  expect(await post(body, {})).toMatchObject({ status: 401 });
  expect(await post(body, { authorization: `Bearer ${TOKEN}`, origin: 'null' })).toMatchObject({ status: 403 });
  expect(await post(notificationOf([alert({ node: 'other' })]))).toMatchObject({ status: 403 });
  expect(stored()).toEqual([]);
});

test('answers 503 if it cannot store, since Alertmanager retries nothing else', async () => {
  accept.mockRejectedValueOnce(new Error('down'));
  expect(await post(notificationOf([alert()]))).toMatchObject({ status: 503 });
  expect(intake.bytesHeld).toBe(0);
});

test.for([
  ['', 400, /is empty/],
  ['[]', 400, /an object with a list of alerts/],
  ['{"events": [{}]}', 400, /an object with a list of alerts/],
  ['{"alerts": [], "alerts": [{}]}', 400, /an object with a list of alerts/],
  [notificationOf([alert()]).slice(0, 100), 400, /not valid JSON/],
  [`${notificationOf([alert()])}${notificationOf([alert()])}`, 400, /not valid JSON/],
  [notificationOf(Array(20_001).fill({})), 413, /split it with group_by/],
] as const)('refuses what is no notification, or is too large: %#', async ([body, status, error]) => {
  expect(await post(body)).toEqual({ status, error: expect.stringMatching(error) });
  expect(stored()).toEqual([]);
});

test('reads an empty group, and a saved one with a byte-order mark and CRLF', async () => {
  expect(await post('{"alerts": [ ]}')).toMatchObject({ status: 202, accepted: 0, invalid: 0 });
  const saved = `\ufeff${JSON.stringify({ alerts: [alert()] }, null, 2).replaceAll('\n', '\r\n')}\r\n`;
  expect(await post(Buffer.from(saved, 'utf16le'))).toMatchObject({ status: 202, accepted: 1 });
});
