import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { gpuFault } from '../../tools/sandbox/cluster/index.js';
import { startRig, type Rig } from '../support/rig.js';
import { grpcCall } from '../support/senders.js';
import { until } from '../support/until.js';

const SECRET = 'a secret of the receiver';
const env = { HOOK_SECRET: SECRET };

let rig: Rig;
let isDown = true;
const taken: { path?: string; headers: IncomingHttpHeaders; body: string }[] = [];

const receiver = createServer(async (request, response) => {
  const body = await text(request);
  const { url: path, headers } = request;
  if (path === '/hanging') return;
  const status = isDown ? 503 : path === '/picky' && body.includes('node.phase') ? 422 : 204;
  if (status === 204) taken.push({ path, headers, body });
  response.writeHead(status).end();
});

/** As a receiver should read them: each id once. */
function eventsAt(path: string) {
  const events = taken.filter((call) => call.path === path).map(({ body }) => JSON.parse(body));
  return [...new Map(events.map((event) => [event.id, event])).values()];
}

beforeAll(async () => {
  await once(receiver.listen(0, '127.0.0.1'), 'listening');
  const hook = (path: string, topics?: string[]) => {
    return {
      url: `http://127.0.0.1:${(receiver.address() as AddressInfo).port}${path}`,
      secretEnv: 'HOOK_SECRET',
      topics,
    };
  };
  const webhooks = {
    all: hook('/all'),
    pager: hook('/pager', ['breaker']),
    hanging: hook('/hanging'),
    picky: hook('/picky'),
    ends: { ...hook('/ends'), phases: ['remediating'], headers: { Authorization: { secretEnv: 'HOOK_SECRET' } } },
  };
  rig = await startRig({ budgets: [], notifications: { source: '//lazaret/test', webhooks } }, { serve: false });
  await rig.startServe({ env });
});
afterAll(async () => {
  await rig.close();
  receiver.close().closeAllConnections();
});

test('a node is repaired while no webhook takes anything', async () => {
  await rig.addNode('n1');
  await rig.addPod('n1', { ownerKind: 'ReplicaSet' });
  expect((await grpcCall(rig.serve.grpcAddress, { events: [gpuFault('n1')] })).code).toBe('OK');
  expect(await rig.outcome('n1')).toBe('released');
  await rig.json('breaker', 'trip', '--reason', 'a drill', '--by', 'sam');
  await rig.json('breaker', 'reset', '--reason', 'over', '--by', 'sam');
  expect(taken).toEqual([]);
});

test('after a crash, every phase change and trip arrives, in order', async () => {
  const history = await until('the history to have the outcome', async () => {
    const entries = (await rig.json('history', 'n1')).filter(({ kind }) => kind === 'phase' || kind === 'outcome');
    return entries.at(-1)?.outcome && entries;
  });
  await rig.serve.kill();
  isDown = false;
  await rig.startServe({ env });

  const about = (node: string) => eventsAt('/all').filter(({ subject }) => subject === node);
  await expect.poll(() => about('n1').map(({ data }) => data.text)).toEqual(history.map((entry) => entry.text));
  expect(about('n1').map(({ data }) => data.phase)).toEqual(expect.arrayContaining(['draining', 'remediating']));
  expect(about('n1').at(-1)).toMatchObject({
    specversion: '1.0',
    source: '//lazaret/test',
    type: 'dev.lazaret.node.outcome.v1',
    time: expect.stringMatching(/^\d{4}-.*Z$/),
    data: { node: 'n1', episode: 1, outcome: 'released' },
  });
  await expect
    .poll(() => eventsAt('/pager'))
    .toMatchObject([
      { type: 'dev.lazaret.breaker.tripped.v1', data: { by: 'sam' } },
      { type: 'dev.lazaret.breaker.reset.v1' },
    ]);
});

test('an event that a receiver objects to does not hold up the rest', async () => {
  await expect.poll(() => eventsAt('/picky').map(({ type }) => type)).toContain('dev.lazaret.node.outcome.v1');
  expect(await rig.db.collection('outbox').countDocuments({ webhook: 'picky', 'entry.kind': 'phase' })).toBeGreaterThan(
    1,
  );
});

test('a webhook gets only the phases that it names, with its headers', async () => {
  await expect
    .poll(() => eventsAt('/ends').flatMap(({ data }) => data.phase ?? data.outcome ?? []))
    .toEqual(['remediating', 'released']);
  expect(taken.find(({ path }) => path === '/ends')?.headers.authorization).toBe(SECRET);
});

test('what version 1 has left in the outbox is delivered', async () => {
  const entry = { node: '', at: Date.now(), kind: 'breaker', by: 'kim', text: 'breaker tripped by kim: a drill' };
  const left = { format: 1, webhook: 'pager', eventId: 'old', entry, revision: 1, dueAt: 0 };
  const expiresAt = new Date(Date.now() + 3_600_000);
  await rig.db.collection<{ _id: string }>('outbox').insertOne({ _id: 'pager/old', ...left, ...{ expiresAt } });
  await expect
    .poll(() => eventsAt('/pager').at(-1))
    .toMatchObject({ id: 'old', type: 'dev.lazaret.breaker.tripped.v1' });
});

test('each is a signed CloudEvent, and is forgotten once it is taken', async () => {
  const { headers, body } = taken[0];
  const signed = `${headers['webhook-id']}.${headers['webhook-timestamp']}.${body}`;
  expect(headers['webhook-signature']).toBe(`v1,${createHmac('sha256', SECRET).update(signed).digest('base64')}`);
  expect(headers['content-type']).toBe('application/cloudevents+json');
  await expect.poll(() => rig.db.collection('outbox').countDocuments({ webhook: 'all' })).toBe(0);
  await expect.poll(() => rig.db.collection('ledgers').countDocuments({ news: { $exists: true } })).toBe(0);
});
