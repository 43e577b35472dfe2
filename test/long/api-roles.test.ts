import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { sendEvents, sendHeartbeat, type EventInput } from '../../client/send.js';
import { gpuFault } from '../../tools/sandbox/cluster/index.js';
import { RIGHTS } from '../support/api-rights.js';
import { callApi, type ApiRequest } from '../support/api.js';
import { browserPath, openBrowser } from '../support/browser.js';
import { untilAllowed } from '../support/chart.js';
import { startRig, type Rig } from '../support/rig.js';
import { accountToken, makeCertificate } from '../support/senders.js';
import { until } from '../support/until.js';
import { uniqueName } from '../support/workloads.js';

const ALLOWED = { viewer: ['viewer', 'operator', 'admin'], operator: ['operator', 'admin'], admin: ['admin'] };
const HOLDERS = ['sender', 'viewer', 'operator', 'admin'] as const;
const TEAM = uniqueName('team');

let rig: Rig, url: string, ca: string, caFile: string;
const tokens = { static: {}, kubernetes: {} } as Record<'static' | 'kubernetes', Record<string, string>>;

const call = (route: string, request: ApiRequest) => callApi(url, route, { ca, ...request });
const cli = (holder: string, ...args: string[]) =>
  rig.cli(...args, '--server', url, '--token-file', join(rig.dir, holder), '--ca-file', caFile);
const audit = async (input = {}) =>
  (await call('GET /audit', { token: tokens.static.viewer, input: { limit: 5000, ...input } })).body.items;

/** The roles are the chart's own, which the rig has installed. */
async function bind(account: string, role: string, verb: string) {
  await rig.kube.create('/apis/rbac.authorization.k8s.io/v1/clusterrolebindings', {
    metadata: { name: `${TEAM}-${account}` },
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: `lazaret-default-${role}` },
    subjects: [{ kind: 'ServiceAccount', name: account, namespace: TEAM }],
  });
  await untilAllowed(rig.kube, TEAM, account, { group: 'lazaret.dev', resource: 'fleet', verb });
}

beforeAll(async () => {
  rig = await startRig({}, { serve: false });
  const tls = await makeCertificate(rig.dir, 'api');
  caFile = tls.certFile;
  ca = await readFile(caFile, 'utf8');
  const staticTokens = {};
  for (const holder of HOLDERS) {
    tokens.static[holder] = `the-secret-of-the-${holder}`;
    tokens.kubernetes[holder] = await accountToken(rig.kube, `${TEAM}/${holder}`);
    await writeFile(join(rig.dir, holder), `\ufeff${tokens.static[holder]}\r\n`);
    staticTokens[`a-${holder}`] = { secretFile: join(rig.dir, holder), ...(holder !== 'sender' && { role: holder }) };
  }
  await rig.rewriteConfig({
    log: { level: 'trace' },
    api: { enabled: true },
    auth: { mode: 'token', tls, staticTokens, serviceAccounts: { anyNode: [`${TEAM}/sender`] } },
  });
  url = (await rig.startServe({ wait: false })).url.replace('http:', 'https:');
  await Promise.all([
    bind('viewer', 'viewer', 'view'),
    bind('operator', 'operator', 'operate'),
    bind('admin', 'admin', 'administer'),
    rig.addNode('gpu-1'),
    until('serve to poll', () => rig.logs().includes('polling Temporal')),
  ]);
});
afterAll(() => rig.close());

test('the table below has every route of the API', async () => {
  const { paths } = (await call('GET /openapi.json', {})).body;
  const routes = Object.entries<object>(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path.replace('/api/v1', '')}`),
  );
  expect([...new Set(RIGHTS.map(([route]) => route))].sort()).toEqual(routes.sort());
});

describe.for(['static', 'kubernetes'] as const)('with %s tokens', (kind) => {
  beforeAll(async () => {
    await rig.db.collection('fleet').deleteOne({ _id: 'controls' } as object);
    await call('POST /pause', { token: tokens.static.admin, input: { name: 'theirs', reason: 'a test' } });
  });

  test.for(RIGHTS.map(([route, least, input]) => ({ route, least, input })))(
    '$route needs $least',
    async ({ route, least, input }) => {
      const answers = {};
      for (const holder of ['nobody', ...HOLDERS]) {
        const { status, body } = await call(route.replace(/\{\w+\}/g, 'absent'), {
          token: tokens[kind][holder],
          input,
        });
        answers[holder] = [200, 404, 409].includes(status) && !/no such operation/.test(body.error) ? 'let in' : status;
      }
      const expected = HOLDERS.map((holder) => [holder, ALLOWED[least].includes(holder) ? 'let in' : 403]);
      expect(answers).toEqual({ nobody: 401, ...Object.fromEntries(expected) });
    },
  );

  test('a viewer and an operator send no events, and a sender does', async () => {
    const send = (holder: string) =>
      sendEvents(url, [gpuFault('elsewhere') as EventInput], { token: tokens[kind][holder], ca, retryFor: 0 });
    for (const holder of ['viewer', 'operator']) {
      await expect(send(holder)).rejects.toMatchObject({ status: 403 });
      const token = tokens[kind][holder];
      await expect(sendHeartbeat(url, 'gpu-1', { token, ca })).rejects.toMatchObject({ status: 403 });
    }
    expect(await send('sender')).toMatchObject({ accepted: 1 });
  });
});

test("an admin's token for another audience is no way in, nor is a token in the URL", async () => {
  const theirs = await accountToken(rig.kube, `${TEAM}/admin`, undefined, 'platform-connector.nvsentinel.nvidia.com');
  expect(await call('GET /nodes', { token: theirs })).toMatchObject({ status: 401, body: { code: 'unauthenticated' } });
  expect(await call('GET /nodes', { input: { access_token: tokens.static.admin } })).toMatchObject({ status: 401 });
});

test('the name comes from the token, and the audit has orders, refusals and direct access', async () => {
  const input = { ticket: 'RMA-1' };
  await call('POST /nodes/gpu-1/hold', { token: tokens.kubernetes.viewer, input });
  await call('POST /nodes/gpu-1/hold', { token: tokens.kubernetes.operator, input, headers: { 'lazaret-by': 'eve' } });
  expect(await cli('viewer', 'unhold', 'gpu-1')).toMatchObject({
    code: 1,
    stderr: 'lazaret: a-viewer has the role viewer, and it takes operator to do this\n',
  });
  expect(await cli('operator', 'unhold', 'gpu-1', '--reason', 'it is back', '--by', 'eve')).toMatchObject({ code: 0 });
  expect(await rig.cli('unhold', 'gpu-1', '--by', 'sam')).toMatchObject({ code: 1 });

  const account = `system:serviceaccount:${TEAM}`;
  expect(JSON.parse((await cli('viewer', 'audit', '--node', 'gpu-1', '-o', 'json')).stdout)).toMatchObject([
    { by: `${account}:viewer`, verified: true, action: 'hold', node: 'gpu-1', outcome: 'refused' },
    { by: `${account}:operator`, verified: true, action: 'hold', terms: input, outcome: 'done', address: '127.0.0.1' },
    { by: 'a-viewer', verified: true, action: 'unhold', outcome: 'refused' },
    { by: 'a-operator', verified: true, action: 'unhold', reason: 'it is back', outcome: 'done', via: 'api' },
    { by: 'sam', verified: false, via: 'direct', outcome: 'refused', error: 'gpu-1 is not on hold' },
  ]);
  const { items } = (await call('GET /nodes/gpu-1/history', { token: tokens.static.viewer })).body;
  expect(items.filter(({ node, kind }) => node && kind === 'operator').map(({ by }) => by)).toEqual([
    `${account}:operator`,
    'a-operator',
  ]);
});

test('history names the sender of each fault, whatever agent it claims to be', async () => {
  await rig.addNode('gpu-2');
  for (const [kind, checkName] of [
    ['static', 'A'],
    ['kubernetes', 'B'],
  ] as const) {
    const event = { ...gpuFault('gpu-2', { checkName, isFatal: false }), sentBy: 'someone else' };
    await sendEvents(url, [event as EventInput], { token: tokens[kind].sender, ca });
  }
  const faults = async () =>
    (await call('GET /nodes/gpu-2/history', { token: tokens.static.viewer })).body.items
      .filter(({ kind }) => kind === 'fault')
      .sort((a, b) => a.text.localeCompare(b.text));
  await expect
    .poll(faults)
    .toMatchObject([
      { by: 'the token a-sender', text: expect.stringMatching(/^A .*, sent by the token a-sender$/) },
      { by: `${TEAM}/sender` },
    ]);
});

test.skipIf(!browserPath)('the console asks for a token, and offers what its role allows', async () => {
  const browser = await openBrowser();
  onTestFinished(browser.close);
  const page = await browser.newPage({ ignoreHTTPSErrors: true });
  const addresses: string[] = [];
  page.on('request', (request) => addresses.push(request.url()));
  async function signIn(token: string) {
    await page.getByLabel('Token').fill(token);
    await page.getByRole('button', { name: 'Sign in' }).click();
  }
  const hold = page.getByRole('button', { name: 'Hold…' });
  await page.goto(`${url}/ui/nodes/gpu-1`);
  await signIn(tokens.static.sender);
  await page.getByText('has none of the roles').waitFor();
  await signIn(tokens.static.viewer);
  expect(await hold.isDisabled()).toBe(true);

  await page.getByRole('button', { name: 'Sign out' }).click();
  await signIn(tokens.kubernetes.operator);
  await hold.click();
  await page.getByLabel('Ticket').fill('RMA-2');
  await page.getByLabel('Also drain it').check();
  await page.getByText('This takes the role admin').waitFor();
  expect(addresses.join()).not.toMatch(/the-secret|eyJ/);
  expect(browser.complaints).toEqual([]);
});

test('a flood of anonymous refusals is counted in few records, and hides no refusal of a known caller', async () => {
  const refusals = async () => (await audit()).filter(({ outcome }) => outcome === 'refused');
  const total = (entries: { count?: number }[]) => entries.reduce((sum, { count = 1 }) => sum + count, 0);
  const before = await refusals();
  for (let round = 0; round < 10; round++) {
    await Promise.all(Array.from({ length: 40 }, (_, index) => call(`POST /nodes/n${round}-${index}/retry`, {})));
  }
  await call('POST /breaker/reset', { token: tokens.static.operator, input: { reason: 'after the flood' } });
  const after = await refusals();
  expect(total(after) - total(before)).toBe(401);
  // A new window may have begun meanwhile.
  expect(after.length - before.length).toBeLessThanOrEqual(33);
  expect(after.at(-1)).toMatchObject({ by: 'a-operator', action: 'reset', reason: 'after the flood' });
});

test('no token is in the log or the audit', async () => {
  const written = rig.logs() + JSON.stringify(await audit());
  const all = Object.values(tokens).flatMap((ofKind) => Object.values(ofKind));
  expect(all.filter((token) => written.includes(token))).toEqual([]);
});
