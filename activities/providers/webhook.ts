import { randomUUID } from 'node:crypto';
import type { Observation } from '../../core/repair/lifecycle.js';
import { callWebhook, WebhookError } from '../../platform/webhook.js';
import type { RequestFor, Provider, Tools } from './provider.js';

const ANSWERS = new Map<string, Observation>([
  ['running', { state: 'running' }],
  ['succeeded', { state: 'succeeded' }],
  ['failed', { state: 'failed' }],
  ['unknown', { state: 'absent', why: 'the webhook no longer knows the request' }],
  ['pending', { state: 'not-begun' }],
  ['blocked', { state: 'not-begun', lasting: true }],
  ['busy', { state: 'busy' }],
  ['unfit', { state: 'unfit' }],
  ['unconfirmed', { state: 'unconfirmed' }],
]);

/** Signed HTTP calls to a BMC gateway or a ticket system. docs/repair.md has the protocol. */
export const webhook: Provider<'webhook'> = {
  async send(request, tools) {
    await call('request', request, tools);
    return undefined;
  },

  async observe(request, tools) {
    return readReply(await call('status', request, tools));
  },

  async withdraw(request, tools) {
    // A replacement that has removed the Node is left to finish.
    if (request.state !== 'succeeded' || request.effect !== 'replace') await call('withdraw', request, tools);
  },
};

function call(
  type: 'request' | 'status' | 'withdraw',
  { task, name, values }: RequestFor<'webhook'>,
  { signal }: Tools,
): Promise<string> {
  // Receivers drop a message whose ID they have seen, which is right only for a request.
  const messageId = type === 'request' ? name : `${name}-${randomUUID()}`;
  return callWebhook(task, { ...values, lookups: undefined, event: undefined, type, id: name }, signal, messageId);
}

/** Only the receiver's own word makes a request absent. A 404 may come from any proxy on the way. */
function readReply(reply: string): Observation {
  try {
    const { state: written, message } = JSON.parse(reply.trim()) as Record<string, unknown>;
    const state = String(written).toLowerCase();
    const why = typeof message === 'string' ? message : undefined;
    const meaning = ANSWERS.get(state);
    if (meaning) return { why, ...meaning };
  } catch {
    // The error below says what was expected.
  }
  throw new WebhookError(
    `the webhook must answer a status call with {"state": ${[...ANSWERS.keys()].map((name) => `"${name}"`).join(' | ')}}`,
    true,
  );
}
