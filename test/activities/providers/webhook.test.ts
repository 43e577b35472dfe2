import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import type { RequestFor, Tools } from '../../../activities/providers/provider.js';
import { webhook } from '../../../activities/providers/webhook.js';
import { isSigned } from '../../../tools/sandbox/cluster/webhook-signature.js';
import { saved } from '../../config/support.js';
import { Story } from '../../core/repair/story.js';
import { policyOf } from '../../core/support.js';

const SECRET = 'known to both ends';
const TOOLS = { signal: new AbortController().signal } as Tools;
const ORDER = new Story(policyOf()).fault().intend().request;

/** A receiver that always gives this answer, and an order for it. */
async function answering(status: number, reply = '', secret = SECRET) {
  const calls: { headers: IncomingHttpHeaders; body: string }[] = [];
  const server = createServer((request, response) => {
    void text(request).then((body) => {
      calls.push({ headers: request.headers, body });
      response.writeHead(status, { location: '/elsewhere' }).end(reply);
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/hook?token=private`;
  const task = { provider: 'webhook', url, secretFile: saved(secret, 'secret'), timeout: 1 } as const;
  const request: RequestFor<'webhook'> = { ...ORDER, task };
  return { calls, request };
}

test('the checker accepts the example of the Standard Webhooks libraries, and no other body', () => {
  const sentAt = 1614265330;
  const clock = vi.spyOn(Date, 'now').mockReturnValue(sentAt * 1000);
  onTestFinished(() => clock.mockRestore());
  const headers = {
    'webhook-id': 'msg_p5jXN8AQM9LWM0D4loKWxJek',
    'webhook-timestamp': String(sentAt),
    'webhook-signature': 'v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=',
  };
  const accepts = (body: string) => isSigned('whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw', headers, body);
  expect([accepts('{"test": 2432232314}'), accepts('{"test": 1}')]).toEqual([true, false]);
});

test('calls are signed with the secret as an editor saves it, and only requests share a message ID', async () => {
  const { calls, request } = await answering(200, '{"state": "running"}', `\uFEFF${SECRET}\r\n`);
  for (const method of ['send', 'send', 'observe', 'observe', 'withdraw'] as const)
    await webhook[method](request, TOOLS);

  expect(calls.map(({ headers, body }) => isSigned(SECRET, headers, body))).toEqual([true, true, true, true, true]);
  expect(JSON.parse(calls[0]!.body)).toMatchObject({ type: 'request', id: request.name, node: 'n1', bootId: 'boot-1' });
  const ids = calls.map(({ headers }) => headers['webhook-id']);
  expect(ids.slice(0, 2)).toEqual([request.name, request.name]);
  expect(new Set(ids).size).toBe(4);
});

test.for([
  ['{"state": "failed", "message": "no power"}', { state: 'failed', why: 'no power' }],
  ['\uFEFF{"state": "Succeeded"}\r\n', { state: 'succeeded' }],
  ['{"state": "unknown"}', { state: 'absent' }],
] as const)('the status %j is understood', async ([reply, observation]) => {
  expect(await webhook.observe((await answering(200, reply)).request, TOOLS)).toMatchObject(observation);
});

test.for(['', 'OK', 'null', '{"state": "done"}'])(
  'the status %j is an error that says what is expected',
  async (reply) => {
    await expect(webhook.observe((await answering(200, reply)).request, TOOLS)).rejects.toThrow(
      '{"state": "running" |',
    );
  },
);

test.for([
  [302, true],
  [404, true],
  [429, false],
  [503, false],
] as const)('the answer %i is an error that hides the path, and is lasting: %s', async ([status, lasting]) => {
  const { calls, request } = await answering(status);
  const message = expect.stringMatching(new RegExp(`:\\d+ answered ${status} to status$`));
  await expect(webhook.observe(request, TOOLS)).rejects.toMatchObject({ lasting, message });
  expect(calls).toHaveLength(1);
});

test('a secret may be saved as UTF-16', async () => {
  const { calls, request } = await answering(200, '', Buffer.from(`\uFEFF${SECRET}\r\n`, 'utf16le'));
  await webhook.send(request, TOOLS);
  expect(calls.map(({ headers, body }) => isSigned(SECRET, headers, body))).toEqual([true]);
});

test('nothing is sent without a secret', async () => {
  const { calls, request } = await answering(200, '', '\n');
  await expect(webhook.send(request, TOOLS)).rejects.toThrow('is missing or empty');
  expect(calls).toEqual([]);
});

test('a replacement that has removed the Node is not called off', async () => {
  const { calls, request } = await answering(200);
  await webhook.withdraw({ ...request, effect: 'replace', state: 'succeeded' }, TOOLS);
  expect(calls).toEqual([]);
});
