import type { Observation } from '../../core/repair/lifecycle.js';
import { callWebhook, WebhookError } from '../webhook-call.js';
import type { OrderFor, Provider, Tools } from './provider.js';

/** Signed HTTP calls to a BMC gateway or a ticket system. docs/repair.md has the protocol. */
export const webhook: Provider<'webhook'> = {
  async request(order, tools) {
    await call('request', order, tools);
  },

  async observe(order, tools) {
    const reply = await call('status', order, tools).catch(unlessUnknown);
    return reply === undefined ? { state: 'absent', why: 'the webhook no longer knows the request' } : readReply(reply);
  },

  async withdraw(order, tools) {
    await call('withdraw', order, tools).catch(unlessUnknown);
  },
};

function call(
  type: 'request' | 'status' | 'withdraw',
  { task, name, values }: OrderFor<'webhook'>,
  { signal }: Tools,
): Promise<string> {
  return callWebhook(task, { ...values, type, id: name }, signal);
}

function unlessUnknown(error: unknown): undefined {
  if (error instanceof WebhookError && error.status === 404) return undefined;
  throw error;
}

function readReply(reply: string): Observation {
  try {
    const { state, message } = JSON.parse(reply) as Record<string, unknown>;
    const why = typeof message === 'string' ? message : undefined;
    if (state === 'running' || state === 'succeeded' || state === 'failed') return { state, why };
  } catch {
    // The error below says what was expected.
  }
  throw new WebhookError(
    'the webhook must answer a status call with {"state": "running" | "succeeded" | "failed"}',
    true,
  );
}
