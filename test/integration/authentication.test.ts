import { createServer } from 'node:net';
import { once } from 'node:events';
import { copyFile, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { get } from 'node:https';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { sendEvents, type EventInput } from '../../client/send.js';
import { gpuFault } from '../../tools/sandbox/cluster/index.js';
import { storedEvents } from '../support/journal.js';
import { startRig, type Rig } from '../support/rig.js';
import { accountToken, grpcCall, makeCertificate } from '../support/senders.js';
import { until } from '../support/until.js';

const STATIC_TOKEN = 'a-static-token-for-rack-seven';
const THEIR_AUDIENCE = 'platform-connector.nvsentinel.nvidia.com';
const FORCE = { quarantineOverrides: { force: true } };
const GRPC_FOR_HTTP = { 202: 'OK', 401: 'Unauthenticated', 403: 'PermissionDenied', 503: 'Unavailable' };

let rig: Rig;
let tls: { certFile: string; keyFile: string };
let socket: string;
let tokenFile: string;
const tokens: string[] = [STATIC_TOKEN];

async function tokenOf(account: string, node?: string, audience?: string) {
  tokens.push(await accountToken(rig.kube, account, node, audience));
  return tokens.at(-1) as string;
}

const url = () => rig.serve.url.replace('http:', 'https:');
const stored = async (node: string) => (await storedEvents(rig.db, node)).length;

async function statusOfGet(path: string, token?: string) {
  const options = {
    ca: await readFile(tls.certFile),
    agent: false,
    headers: token ? { authorization: `Bearer ${token}` } : {},
  };
  const [response] = await once(get(url() + path, options), 'response');
  return response.resume().statusCode;
}

function overGrpc(token: string | undefined, events: object[], ...headers: string[]) {
  if (token) headers.push(`authorization: Bearer ${token}`);
  return grpcCall(rig.serve.grpcAddress, { events }, { caFile: tls.certFile, headers });
}

async function overHttp(token: string | undefined, events: object[]) {
  return sendEvents(url(), events as EventInput[], {
    token,
    ca: await readFile(tls.certFile, 'utf8'),
    retryFor: 0,
  }).then(
    () => ({ status: 202, text: '' }),
    ({ status, message }) => ({ status, text: message }),
  );
}

/** Sends over both, which must answer alike. */
async function expectAnswer(token: string | undefined, events: object[], status: number, text = '') {
  const [http, grpc] = await Promise.all([overHttp(token, events), overGrpc(token, events)]);
  expect(http).toEqual({ status, text: expect.stringContaining(text) });
  expect(grpc).toEqual({ code: GRPC_FOR_HTTP[status], text: expect.stringContaining(text) });
}

async function startServe() {
  await rig.startServe({ role: 'ingest', wait: false });
  await until('serve to be ready', async () => (await statusOfGet('/readyz').catch(() => 0)) === 200);
}

beforeAll(async () => {
  rig = await startRig({}, { serve: false, proxy: true });
  tls = await makeCertificate(rig.dir, 'first');
  socket = join(rig.dir, 'grpc.sock');
  tokenFile = join(rig.dir, 'token');
  await writeFile(tokenFile, `\ufeff${STATIC_TOKEN}\r\n`);
  const serviceAccounts = { anyNode: ['nvsentinel/csp', 'ops/console'], force: ['system:serviceaccount:ops:console'] };
  const staticTokens = { rack7: { secretFile: tokenFile, nodes: ['r7-*'] } };
  await rig.rewriteConfig({
    log: { level: 'trace' },
    listen: { socket },
    auth: { mode: 'token', tls, serviceAccounts, staticTokens, socketNode: 'local' },
  });
  await Promise.all(['own', 'blank', 'keys', 'outage'].map((node) => rig.addNode(node)));
  await startServe();
});
afterAll(() => rig.close());

describe.concurrent('senders', () => {
  test("a node's monitor speaks for its own node only, and never with force", async () => {
    const token = await tokenOf('nvsentinel/gpu-monitor', 'own', THEIR_AUDIENCE);
    await expectAnswer(token, [gpuFault('own'), gpuFault('other')], 403, 'may speak only for own, not for other');
    await expectAnswer(token, [gpuFault('own', FORCE)], 403, 'quarantineOverrides.force is not allowed');
    await expectAnswer(token, [gpuFault('own', { drainOverrides: { force: true } })], 403, 'drainOverrides.force');
    await expectAnswer(token, [gpuFault('own', { drainOverrides: { skip: true } })], 403, 'drainOverrides.skip');
    expect([await stored('own'), await stored('other')]).toEqual([0, 0]);

    await expectAnswer(token, [gpuFault('own')], 202);
    expect(await stored('own')).toBe(1);
    expect(await statusOfGet('/v1/nodes/own', token)).toBe(200);
    expect(await statusOfGet('/v1/nodes/other', token)).toBe(403);
  });

  test("an event that names no node is about the sender's", async () => {
    await expectAnswer(await tokenOf('nvsentinel/gpu-monitor', 'blank'), [gpuFault('')], 202);
    expect(await stored('blank')).toBe(1);
  });

  test('speaking for others and forcing are separate rights', async () => {
    const [csp, console] = await Promise.all([tokenOf('nvsentinel/csp'), tokenOf('ops/console')]);
    await expectAnswer(csp, [gpuFault('far')], 202);
    await expectAnswer(csp, [gpuFault('far', FORCE)], 403);
    await expectAnswer(console, [gpuFault('far', FORCE)], 202);
  });

  test('a static token is good for its nodes', async () => {
    await expectAnswer(STATIC_TOKEN, [gpuFault('r7-1')], 202);
    await expectAnswer(STATIC_TOKEN, [gpuFault('r8-1')], 403, 'the token rack7 may speak only for r7-*');
  });

  test('everyone else is refused, with the reason', async () => {
    const events = [gpuFault('nobody')];
    await expectAnswer(undefined, events, 401, 'a token is required');
    await expectAnswer(`${STATIC_TOKEN}x`, events, 401, 'not known');
    await expectAnswer(await tokenOf('nvsentinel/csp', undefined, 'vault'), events, 401, 'audience');
    await expectAnswer(await tokenOf('tenant/trainer', 'own'), events, 403, 'tenant/trainer is not in');
    await expectAnswer(await tokenOf('nvsentinel/gpu-monitor'), events, 403, 'names no node');
    expect(await stored('nobody')).toBe(0);
    expect(await statusOfGet('/v1/nodes/nobody')).toBe(401);
    expect([await statusOfGet('/healthz'), await statusOfGet('/metrics')]).toEqual([200, 200]);
  });

  test('on the socket, a caller with no token speaks for that node', async () => {
    const call = (event: object) => grpcCall(`unix://${socket}`, { events: [event] });
    expect((await call(gpuFault(''))).code).toBe('OK');
    expect((await call(gpuFault('elsewhere'))).code).toBe('PermissionDenied');
    expect([await stored('local'), await stored('elsewhere')]).toEqual([1, 0]);
  });

  test('lazaret send takes a token and a certificate authority', async () => {
    const send = (...flags: string[]) => rig.cliWithInput(JSON.stringify(gpuFault('r7-cli')), 'send', '-', ...flags);
    const [sent, untrusted] = await Promise.all([
      send('--token-file', tokenFile, '--ca-file', tls.certFile),
      send('--token-file', tokenFile),
    ]);
    expect(sent).toMatchObject({ code: 0, stdout: 'Stored 1 event.\n' });
    expect(untrusted).toMatchObject({ code: 1, stderr: expect.stringMatching(/self-signed certificate.*--ca-file/) });
  });
});

describe.concurrent('gRPC', () => {
  test('every field arrives', async () => {
    const fields = { id: 'e1', metadata: { a: 'b' }, recommendedAction: 'CUSTOM', customRecommendedAction: 'rma' };
    const overrides = {
      quarantineOverrides: { force: true, skip: false },
      drainOverrides: { force: false, skip: true },
    };
    const event = gpuFault('whole', { ...fields, ...overrides, version: 3, processingStrategy: 'STORE_AND_ANALYSE' });
    expect((await overGrpc(await tokenOf('ops/console'), [event])).code).toBe('OK');
    expect(await storedEvents(rig.db, 'whole')).toEqual([{ ...event, sentBy: 'ops/console' }]);
  });

  test('a resend with the same key is stored once, and the key of another pod is another key', async () => {
    const [first, second] = [await tokenOf('nvsentinel/a', 'keys'), await tokenOf('nvsentinel/a', 'keys')];
    const events = [1, 2].map(() => gpuFault('keys', { generatedTimestamp: undefined }));
    for (const token of [first, first, second])
      expect((await overGrpc(token, events, 'idempotency-key: k.1')).code).toBe('OK');
    expect(await stored('keys')).toBe(4);
  });

  test('a wrong batch is an invalid argument, and stores nothing', async () => {
    const good = gpuFault('r7-wrong');
    const answers = await Promise.all([
      overGrpc(STATIC_TOKEN, [good, { ...good, recommendedAction: 'CUSTOM' }]),
      overGrpc(STATIC_TOKEN, [good], 'idempotency-key: no spaces'),
      overGrpc(STATIC_TOKEN, [good], 'idempotency-key: one', 'idempotency-key: two'),
    ]);
    expect(answers.map(({ code }) => code)).toEqual(Array(3).fill('InvalidArgument'));
    expect(answers[0].text).toContain('events[1].customRecommendedAction is required');
    expect(await stored('r7-wrong')).toBe(0);
  });

  test('a fault with an action from a newer monitor is still heard', async () => {
    expect((await overGrpc(STATIC_TOKEN, [gpuFault('r7-new', { recommendedAction: 42 })])).code).toBe('OK');
    expect(await storedEvents(rig.db, 'r7-new')).toMatchObject([{ recommendedAction: 'UNKNOWN' }]);
  });

  test('the health service needs no token', async () => {
    const options = { caFile: tls.certFile, method: 'grpc.health.v1.Health/Check' };
    expect(JSON.parse((await grpcCall(rig.serve.grpcAddress, {}, options)).text)).toEqual({ status: 'SERVING' });
  });
});

describe('changes and outages', () => {
  test('while tokens cannot be checked, known ones pass and new ones are told to try again', async () => {
    const [known, fresh] = [await tokenOf('nvsentinel/a', 'outage'), await tokenOf('nvsentinel/b', 'outage')];
    await expectAnswer(known, [gpuFault('outage')], 202);
    const outage = rig.proxy.addRule({ path: /tokenreviews/, status: 500 });
    await expectAnswer(known, [gpuFault('outage')], 202);
    await expectAnswer(fresh, [gpuFault('outage')], 503, 'try again');
    outage.remove();
    await expectAnswer(fresh, [gpuFault('outage')], 202);
  });

  test('a batch that cannot be stored is to be sent again', async () => {
    await rig.db.command({ collMod: 'events', validator: { nodes: { $ne: 'r7-full' } } });
    await expectAnswer(STATIC_TOKEN, [gpuFault('r7-full')], 503, 'cannot store events');
  });

  test('a certificate is replaced without a restart, once its key is there too', async () => {
    const next = await makeCertificate(rig.dir, 'second');
    const firstCa = join(rig.dir, 'first-ca.crt');
    await copyFile(tls.certFile, firstCa);
    await rename(next.certFile, tls.certFile);
    await expect.poll(() => rig.logs()).toContain('auth.tls: cannot use');
    expect((await grpcCall(rig.serve.grpcAddress, {}, { caFile: firstCa })).code).toBe('Unauthenticated');

    await rename(next.keyFile, tls.keyFile);
    await expect.poll(() => rig.logs()).toContain('certificate reloaded');
    await expectAnswer(STATIC_TOKEN, [gpuFault('r7-2')], 202);
  });

  test('a static token is replaced without a restart', async () => {
    const answer = async (token: string) => (await overHttp(token, [gpuFault('r7-3')])).status;
    await rm(tokenFile);
    await expect.poll(() => answer(STATIC_TOKEN)).toBe(503);
    await writeFile(tokenFile, 'the-next-token-for-rack-seven\n');
    await expect.poll(() => answer('the-next-token-for-rack-seven')).toBe(202);
    expect(await answer(STATIC_TOKEN)).toBe(401);
  });

  test('no token is in the log', () => {
    expect(rig.logs()).toContain('token review');
    expect(tokens.filter((token) => rig.logs().includes(token))).toEqual([]);
  });

  test('the socket of a crashed process is taken over, and that of a live one is not', async () => {
    await rig.serve.kill();
    await startServe();
    expect((await grpcCall(`unix://${socket}`, { events: [gpuFault('')] })).code).toBe('OK');

    const taken = join(rig.dir, 'theirs.sock');
    const connector = createServer().listen(taken);
    const second = await rig.startServe({ role: 'ingest', wait: false, env: { LAZARET_LISTEN_SOCKET: taken } });
    await until('the second process to give up', () => !second.running);
    connector.close();
    expect(second.logs()).toContain(`cannot listen on the socket ${taken}`);
  });
});
