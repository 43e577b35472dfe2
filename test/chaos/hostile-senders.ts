/** What one sender can do, within the stated limits and beyond. Each keeps at it until the signal aborts. */
import { once } from 'node:events';
import { Agent, request } from 'node:http';
import { connect as connectHttp2 } from 'node:http2';
import { connect } from 'node:net';
import { MEBIBYTE, rawGrpc, stalledUpload } from '../support/raw-senders.js';
import { pause } from './patience.js';

export interface Target {
  url: string;
  grpcAddress: string;
  /** Real nodes that this sender reports on. */
  ownNodes: string[];
  signal: AbortSignal;
}

const times = <T>(count: number, make: (index: number) => T) =>
  Array.from({ length: count }, (_, index) => make(index));
const json = (value: unknown) => Buffer.from(JSON.stringify(value));
const gpus = (count: number, from = 0) => times(count, (n) => ({ entityType: 'GPU', entityValue: String(from + n) }));
const codes = (count: number, from = 0) => times(count, (n) => String(from + n));
const warning = (nodeName: string, fields: object = {}) => ({
  nodeName,
  agent: 'hostile',
  checkName: 'Noise',
  ...fields,
});
const fatal = (nodeName: string, fields: object = {}) => warning(nodeName, { isFatal: true, ...fields });

/** So many callers, each of whom starts over as soon as it has its answer. */
async function crowd({ signal }: Target, callers: number, call: (round: number) => Promise<unknown>) {
  let round = 0;
  await Promise.all(
    times(callers, async () => {
      while (!signal.aborted) await call(round++).catch(() => pause(100, signal));
    }),
  );
}

function posting(target: Target, callers: number, bodyOf: Buffer | ((round: number) => Buffer), path = '/v1/events') {
  const { url, signal } = target;
  const agent = new Agent({ keepAlive: true });
  signal.addEventListener('abort', () => agent.destroy());
  return crowd(target, callers, async (round) => {
    const body = Buffer.isBuffer(bodyOf) ? bodyOf : bodyOf(round);
    const call = request(url + path, { method: body.length > 0 ? 'POST' : 'GET', agent }).on('error', () => undefined);
    const [response] = await once(call.end(body), 'response');
    await once(response.resume(), 'close');
  });
}

function stalling(target: Target, callers: number, part: Buffer) {
  return crowd(target, callers, async () => {
    const { call, status } = stalledUpload(target.url, 16 * MEBIBYTE, part);
    await Promise.race([status, pause(60_000, target.signal)]);
    call.destroy();
  });
}

async function overGrpc(target: Target, streams: number, declared: number, part: Buffer) {
  const open = () =>
    connectHttp2(`http://${target.grpcAddress}`, { maxSessionMemory: 2000 }).on('error', () => undefined);
  const sessions = times(Math.ceil(streams / 100), open);
  target.signal.addEventListener('abort', () => sessions.forEach((session) => session.destroy()));
  await crowd(target, streams, async (round) => {
    const { stream, status } = rawGrpc(sessions[round % sessions.length]!, declared, part);
    await status;
    stream.destroy();
  });
}

function sockets(target: Target, callers: number, bytes: string) {
  return crowd(target, callers, async () => {
    const socket = connect(Number(new URL(target.url).port), '127.0.0.1').resume();
    socket.write(bytes);
    await Promise.race([once(socket, 'close'), pause(60_000, target.signal)]).finally(() => socket.destroy());
  });
}

export const HOSTILE_SENDERS: Record<string, (target: Target) => Promise<void>> = {
  'uploads that send one byte of 16 MiB': (target) => stalling(target, 200, Buffer.from('[')),
  'uploads that stall just before their end': (target) => stalling(target, 20, Buffer.alloc(16 * MEBIBYTE - 1, ' ')),
  'gRPC streams that stall just before their end': (target) =>
    overGrpc(target, 300, 4 * MEBIBYTE, Buffer.alloc(4 * MEBIBYTE - 1)),
  'gRPC messages of two million empty events': (target) =>
    overGrpc(target, 8, 4 * MEBIBYTE, Buffer.alloc(4 * MEBIBYTE, '\x12\x00')),
  'connections that never finish their headers': (target) => sockets(target, 10_000, 'POST /v1/events HTTP/1.1\r\n'),
  'bodies in pieces of one byte': (target) =>
    sockets(
      target,
      50,
      `POST /v1/events HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n${'1\r\n \r\n'.repeat(500_000)}`,
    ),
  'scrapes without pause': (target) => posting(target, 500, Buffer.alloc(0), '/metrics'),
  'one event of a million keys': (target) =>
    posting(
      target,
      4,
      json(warning('nowhere', { metadata: Object.fromEntries(times(MEBIBYTE, (n) => [`k${n}`, 1])) })),
    ),
  'JSON that breaks at its end': (target) =>
    posting(target, 4, json(times(20_000, () => warning('nowhere', { message: '\n'.repeat(350) }))).subarray(0, -1)),
  'the most metadata that a batch can hold': (target) => {
    const metadata = Object.fromEntries(times(7000, (n) => [n.toString(36), 1]));
    return posting(target, 4, json(times(240, () => warning('nowhere', { metadata }))));
  },
  'full batches for one node': (target) =>
    posting(target, 8, json(times(20_000, () => fatal(target.ownNodes[0]!, { message: 'x'.repeat(700) })))),
  'events of 256 codes and 1,800 entities': (target) =>
    posting(target, 2, (round) =>
      json(
        times(200, (n) =>
          fatal(target.ownNodes[1]!, { errorCode: codes(256), entitiesImpacted: gpus(1800, round + n) }),
        ),
      ),
    ),
  'a thousand clears that each touch a thousand faults': (target) => {
    const on = (from: number) => ({ entitiesImpacted: [...gpus(8), ...gpus(4, from)] });
    const faults = times(1000, (n) => warning(target.ownNodes[2]!, on(100 + 4 * n)));
    const clears = times(1000, (n) => warning(target.ownNodes[2]!, { ...on(10_000 + 4 * n), isHealthy: true }));
    return posting(target, 2, json([...faults, ...clears]));
  },
  'full ledgers for many nodes, each then touched by a tiny event': (target) => {
    const names = [...target.ownNodes.slice(3), ...times(100, (n) => `full-${n}`)];
    const filling = (node: string) => warning(node, { errorCode: codes(256), entitiesImpacted: gpus(180) });
    return posting(target, 64, (round) => json((round < names.length ? filling : fatal)(names[round % names.length]!)));
  },
  'batches of faults for 20,000 names that no Node has': (target) =>
    posting(target, 2, (round) => json(times(20_000, (n) => fatal(`ghost-${round}-${n}`)))),
  'single faults for such names': (target) => posting(target, 500, (round) => json(fatal(`lone-ghost-${round}`))),
};
