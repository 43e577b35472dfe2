/** What one sender can do, within the stated limits and beyond. Each keeps at it until its process ends. */
import { once } from 'node:events';
import { Agent, request } from 'node:http';
import { connect as connectHttp2 } from 'node:http2';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { MEBIBYTE, rawGrpc, stalledUpload } from '../support/raw-senders.js';

export interface Target {
  url: string;
  grpcAddress: string;
  /** Real nodes that this sender reports on. */
  ownNodes: string[];
  localAddress?: string;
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
async function crowd(callers: number, call: (round: number) => Promise<unknown>) {
  let round = 0;
  await Promise.all(
    times(callers, async () => {
      for (;;) await call(round++).catch(() => sleep(100));
    }),
  );
}

function posting(
  { url, localAddress }: Target,
  callers: number,
  bodyOf: Buffer | ((round: number) => Buffer),
  path = '/v1/events',
) {
  const agent = new Agent({ keepAlive: true, localAddress });
  return crowd(callers, async (round) => {
    const body = Buffer.isBuffer(bodyOf) ? bodyOf : bodyOf(round);
    const call = request(url + path, { method: body.length > 0 ? 'POST' : 'GET', agent }).on('error', () => undefined);
    const [response] = await once(call.end(body), 'response');
    await once(response.resume(), 'close');
  });
}

function stalling({ url }: Target, callers: number, part: Buffer) {
  return crowd(callers, async () => {
    const { call, status } = stalledUpload(url, 16 * MEBIBYTE, part);
    await status;
    call.destroy();
  });
}

function overGrpc({ grpcAddress }: Target, streams: number, declared: number, part: Buffer) {
  const open = () => connectHttp2(`http://${grpcAddress}`, { maxSessionMemory: 2000 }).on('error', () => undefined);
  const sessions = times(Math.ceil(streams / 100), open);
  return crowd(streams, async (round) => {
    const { stream, status } = rawGrpc(sessions[round % sessions.length]!, declared, part);
    await status;
    stream.destroy();
  });
}

function sockets({ url }: Target, callers: number, text: string) {
  const bytes = Buffer.from(text);
  return crowd(callers, async () => {
    const socket = connect(Number(new URL(url).port), '127.0.0.1').resume();
    socket.write(bytes);
    await once(socket, 'close');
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
  'full batches for one node, from a clock that is ahead': (target) =>
    posting(target, 4, () => {
      const stamp = (n: number) => new Date(Date.now() + 3_600_000 + n).toISOString();
      return json(times(20_000, (n) => fatal(target.ownNodes[0]!, { generatedTimestamp: stamp(n) })));
    }),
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
  // These look just like the quiet sender's requests, so only an address can tell them apart.
  'single faults for such names, from another address': (target) =>
    posting({ ...target, localAddress: '127.0.0.2' }, 500, (round) => json(fatal(`lone-ghost-${round}`))),
};
