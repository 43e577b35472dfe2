import { status as GRPC } from '@grpc/grpc-js';
import { once } from 'node:events';
import { connect as connectHttp2 } from 'node:http2';
import { connect } from 'node:net';
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from 'vitest';
import { parseConfig } from '../../config/load.js';
import type { Store } from '../../platform/store/store.js';
import { Intake } from '../../server/events/intake.js';
import { Listeners } from '../../server/listeners.js';
import { fault } from '../core/support.js';
import { freeListeners } from '../support/lazaret.js';
import { MEBIBYTE, rawGrpc, stalledUpload } from '../support/raw-senders.js';
import { WAIT_MS } from '../support/until.js';

const ROOM = 64 * MEBIBYTE;
const authorization = `Bearer ${'t'.repeat(32)}`;
const patiently = { timeout: WAIT_MS };

let storing = Promise.resolve();
const intake = new Intake({ accept: (events) => storing.then(() => events.length) });
const opened: { destroy(): unknown }[] = [];
const servers: Listeners[] = [];
let open: Awaited<ReturnType<typeof serve>>;
let guarded: typeof open;

async function serve(auth?: object) {
  const listen = await freeListeners();
  const listeners = await Listeners.prepare(parseConfig({ listen, auth }));
  servers.push(listeners);
  const url = await listeners.open({ store: {} as Store, intake, checkReady: () => Promise.resolve() });
  return {
    url,
    post: async (body: unknown) =>
      (await fetch(`${url}/v1/events`, { method: 'POST', body: JSON.stringify(body) })).status,
    stall: (declared: number, part?: Buffer | string) => closing(stalledUpload(url, declared, part), 'call'),
    session: () =>
      closing({ session: connectHttp2(`http://${listen.grpc}`, { maxSessionMemory: 2000 }) }, 'session').session,
  };
}

function closing<Thing>(thing: Thing, part: keyof Thing) {
  opened.push(thing[part] as never);
  return thing;
}

beforeAll(async () => {
  vi.stubEnv('TOKEN', authorization.slice('Bearer '.length));
  open = await serve();
  guarded = await serve({
    mode: 'token',
    serviceAccounts: { ownNode: [] },
    staticTokens: { monitor: { secretEnv: 'TOKEN', nodes: ['*'] } },
  });
});
afterEach(async () => {
  vi.useRealTimers();
  for (const connection of opened.splice(0)) connection.destroy();
  await expect.poll(() => intake.bytesHeld, patiently).toBe(0);
});
afterAll(() => Promise.all(servers.map((listeners) => listeners.close())));

describe('over HTTP', () => {
  test('room is taken by what has arrived, not by what is declared', async () => {
    for (let count = 0; count < 8; count++) open.stall(16 * MEBIBYTE, '[');
    await expect.poll(() => intake.bytesHeld, patiently).toBeGreaterThan(8 * 8192);
    expect(await open.post(fault())).toBe(202);
    expect(intake.bytesHeld).toBeLessThan(MEBIBYTE);
  });

  test('a large body in small pieces takes little more room than its bytes, and leaves room for others', async () => {
    let store = () => undefined as void;
    storing = new Promise((resolve) => (store = resolve));
    const chunk = (text: string) => `${text.length.toString(16)}\r\n${text}\r\n`;
    const socket = connect(Number(new URL(open.url).port), '127.0.0.1');
    opened.push(socket);
    socket.write('POST /v1/events HTTP/1.1\r\nHost: lazaret\r\nTransfer-Encoding: chunked\r\n\r\n');
    socket.write(chunk(' '.repeat(64)).repeat(220_000) + chunk(JSON.stringify(fault())) + chunk(''));
    await expect.poll(() => intake.bytesHeld, patiently).toBeGreaterThan(64 * 220_000);
    expect(intake.bytesHeld).toBeLessThan(16 * MEBIBYTE);
    const answers = [once(socket, 'data').then(String), open.post(fault())];
    store();
    expect(await Promise.all(answers)).toEqual([expect.stringMatching(/^HTTP\/1.1 202/), 202]);
  });

  test('uploads that stall with the room full give way', async () => {
    const uploads = Array.from({ length: 6 }, () => open.stall(16 * MEBIBYTE, Buffer.alloc(15 * MEBIBYTE)));
    expect(await Promise.race(uploads.map(({ status }) => status))).toBe(503);
    expect(await open.post(fault())).toBe(202);
    expect(intake.bytesHeld).toBeLessThanOrEqual(ROOM);
  });

  test('an upload ends at its deadline', async () => {
    vi.useFakeTimers({ toFake: ['setTimeout'], shouldAdvanceTime: true });
    const { status } = open.stall(100, '[');
    await expect.poll(() => intake.bytesHeld % 8192, patiently).toBeGreaterThan(0);
    vi.advanceTimersByTime(60_000);
    expect(await status).toBe(503);
  });

  test('a batch keeps its room until it is stored, though its sender has hung up', async () => {
    let finish!: () => void;
    const reached = new Promise((resolve) => {
      storing = { then: (next) => (resolve(true), new Promise<void>((end) => (finish = end)).then(next)) } as never;
    });
    const { call } = open.stall(2, '[]');
    await reached;
    storing = Promise.resolve();
    await once(call.destroy(), 'close').catch(() => undefined);
    expect(await open.post(fault())).toBe(202);
    expect(intake.bytesHeld).toBeGreaterThan(0);
    finish();
  });

  test('a caller with no token is refused before its body, and takes no room', async () => {
    expect(await guarded.stall(16 * MEBIBYTE, '[').status).toBe(401);
    expect(intake.bytesHeld).toBe(0);
  });

  test('a body in pieces of one byte is cut off', async () => {
    const socket = closing({ socket: connect(Number(new URL(open.url).port), '127.0.0.1') }, 'socket').socket;
    socket.write(
      `POST /v1/events HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n${'1\r\n \r\n'.repeat(2000)}`,
    );
    expect(Buffer.concat(await socket.toArray()).toString()).toMatch(/^HTTP.1.1 400.*pieces of under 64 bytes/s);
  });
});

describe('over gRPC', () => {
  const nearlyAll = Buffer.alloc(4 * MEBIBYTE - 1);
  const nothing = Buffer.alloc(0);

  test('a call with no token is refused on its headers, and closed', async () => {
    const { stream, status } = rawGrpc(guarded.session(), 4 * MEBIBYTE, nothing);
    expect(await status).toBe(GRPC.UNAUTHENTICATED);
    await expect.poll(() => stream.closed, patiently).toBe(true);
  });

  test('streams that stall with the room full give way', async () => {
    const session = guarded.session();
    const calls = Array.from({ length: 20 }, () => rawGrpc(session, 4 * MEBIBYTE, nearlyAll, { authorization }));
    expect(await Promise.race(calls.map(({ status }) => status))).toBe(GRPC.UNAVAILABLE);
    expect(await rawGrpc(guarded.session(), 0, nothing, { authorization }).status).toBe(GRPC.OK);
    expect(intake.bytesHeld).toBeLessThanOrEqual(ROOM);
  });

  test.each([
    ['a compressed call', 0, nothing, { authorization, 'grpc-encoding': 'gzip' }],
    [
      'a large health check, which needs no token',
      4 * MEBIBYTE,
      nearlyAll,
      { ':path': '/grpc.health.v1.Health/Check' },
    ],
    ['a message of two million empty events', 4 * MEBIBYTE, Buffer.alloc(4 * MEBIBYTE, '\x12\x00'), { authorization }],
    ['a message that is cut off', 2, Buffer.from([0x12, 9]), { authorization }],
  ])('%s is refused', async (_name, declared, part, headers) => {
    expect(await rawGrpc(guarded.session(), declared, part, headers).status).toBe(GRPC.INVALID_ARGUMENT);
  });
});
