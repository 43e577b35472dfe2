import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { allPages, connect, connectApi, type Operations } from '../../client/index.js';
import { OPERATIONS } from '../../client/operations/index.js';
import { ROUTES } from '../../server/console/app/routes.js';
import { gpuFault } from '../../tools/sandbox/cluster/index.js';
import { LOOPBACK } from '../../tools/sandbox/servers/index.js';
import { callApi, type ApiRequest } from '../support/api.js';
import { browserPath, openBrowser } from '../support/browser.js';
import { UNLIMITED } from '../support/repairs.js';
import { startRig, type Rig } from '../support/rig.js';
import { WAIT_MS } from '../support/until.js';

const STUCK = ['n1', 'n2', 'n3', 'n4', 'n5'];

let rig: Rig, api: Operations;
const call = (route: string, request?: ApiRequest) => callApi(rig.serve.url, route, request);

beforeAll(async () => {
  rig = await startRig({ ...UNLIMITED, api: { enabled: true } });
  api = connectApi({ server: rig.serve.url, by: 'sam' });
  await Promise.all([...STUCK, 'mended'].map((node) => rig.addNode(node)));
  await rig.send(gpuFault('mended'), ...STUCK.map((node) => gpuFault(node, { recommendedAction: 'NONE' })));
  await Promise.all([rig.outcome('mended'), ...STUCK.map((node) => rig.reaches(node, 'needs-attention'))]);
});
afterAll(() => rig.close());

test('the console calls routes that exist', () => {
  const offered = OPERATIONS.map(([name, { method, path }]) => [name, `${method} ${path}`]);
  expect(Object.fromEntries(offered)).toMatchObject(ROUTES);
});

test('every answer to a GET is as the OpenAPI document says', async () => {
  const { paths, components } = (await call('GET /openapi.json')).body;
  const inJsonSchema = (schema: object) =>
    JSON.parse(JSON.stringify(schema).replaceAll('#/components/schemas/', '#/$defs/'));
  const reads = Object.keys(paths).filter((path) => paths[path].get && !path.includes('{name}'));
  expect(reads.length).toBeGreaterThan(10);
  for (const path of reads) {
    const { status, body } = await call(`GET ${path.replace('/api/v1', '').replace('{node}', 'n1')}`);
    const { schema } = paths[path].get.responses[200].content['application/json'];
    const { error } = z.fromJSONSchema(inJsonSchema({ ...schema, $defs: components.schemas })).safeParse(body);
    expect([path, status, error?.issues]).toEqual([path, 200, undefined]);
  }
});

test('a list comes in pages', async () => {
  const first = await api.listNodes({ limit: 2 });
  expect(first).toMatchObject({ items: [{ node: 'n1' }, { node: 'n2' }], next: expect.any(String) });
  const all = await allPages((page) => api.listNodes({ ...page, limit: 2 }));
  expect(all.map(({ node }) => node)).toEqual(STUCK);
});

test.for<[string, ApiRequest['input'], number, string, string]>([
  ['GET /nodes/absent', {}, 404, 'not-found', 'has no node absent'],
  ['GET /nodes', { limit: 'many' }, 400, 'invalid', 'limit'],
  ['GET /report', { by: 'a b' }, 400, 'invalid', 'cannot report by'],
  ['GET /nothing', {}, 404, 'not-found', 'no such operation'],
  ['POST /nodes/n1/release', {}, 400, 'invalid', 'reason'],
  ['POST /nodes/n1/release', { reason: 'x', chek: 'Xid' }, 400, 'invalid', 'check'],
  ['POST /nodes/n1/release', '{"reason":', 400, 'invalid', 'not valid JSON'],
  ['POST /nodes/n1/release', { reason: { $gt: '' } }, 400, 'invalid', 'reason'],
  ['POST /nodes/mended/retry', {}, 409, 'conflict', 'has no open episode'],
])('%s with %j is a %i', async ([route, input, status, code, error]) => {
  expect(await call(route, { input })).toMatchObject({ status, body: { code, error: expect.stringContaining(error) } });
});

test('a command says the same through the API as directly', async () => {
  const commands = [['status'], ['history', 'mended'], ['incident', 'status'], ['evidence', 'mended', '--since', '1h']];
  for (const command of commands) {
    const ask = async (...how: string[]) => ({ ...(await rig.json(...command, ...how)), since: 0, until: 0 });
    // A node may still move on between the two.
    await vi.waitFor(async () => expect(await ask('--server', rig.serve.url)).toEqual(await ask()), WAIT_MS);
  }
});

test("the library's direct orders are in the audit too", async () => {
  const library = await connect({ mongodb: { uri: rig.servers.mongoUri, database: rig.db.databaseName }, by: 'bot' });
  onTestFinished(library.close);
  await library.nodes.retry('n5');
  expect((await api.listAudit({ node: 'n5' })).items).toMatchObject([
    { by: 'bot', verified: false, via: 'direct', action: 'retry', outcome: 'done' },
  ]);
});

describe("without tokens, another site's page", () => {
  const isHeld = async () => !!(await api.getNode({ node: 'n1' })).hold;

  test.for<Record<string, string>>([
    { origin: 'https://elsewhere.example' },
    { origin: 'null' },
    { 'sec-fetch-site': 'same-site' },
    { host: 'rebound.example' },
    { host: '127.0.0.1.rebound.example' },
  ])('is known by %j', async (headers) => {
    expect((await call('GET /nodes', { headers })).status).toBe(403);
    expect((await call('POST /nodes/n1/hold', { headers, input: { ticket: 'T' } })).status).toBe(403);
    expect(await isHeld()).toBe(false);
  });

  test.skipIf(!browserPath)('gives no order from a real browser, and cannot frame the console', async () => {
    const site = createServer((_request, response) => response.setHeader('content-type', 'text/html').end('<body>'));
    await once(site.listen(0, LOOPBACK), 'listening');
    const browser = await openBrowser();
    onTestFinished(async () => void (await browser.close(), site.close()));
    const page = await browser.newPage();
    await page.goto(`http://${LOOPBACK}:${(site.address() as AddressInfo).port}`);
    const refused = async () => (await api.listAudit()).items.filter(({ action }) => action === 'retry').length;
    const before = await refused();
    await page.evaluate(
      (url) => fetch(url, { method: 'POST', mode: 'no-cors' }).then(String, String),
      `${rig.serve.url}/api/v1/nodes/n1/retry`,
    );
    expect([await refused(), (await api.listAudit()).items.at(-1)]).toMatchObject([before + 1, { outcome: 'refused' }]);
    const { headers } = await fetch(`${rig.serve.url}/ui/`);
    expect(headers.get('content-security-policy')).toMatch(/default-src 'none'.*frame-ancestors 'none'/);
  });
});
