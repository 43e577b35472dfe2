import { createHmac } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import type { Endpoint } from '../core/policy.js';
import { REQUEST_DEADLINE_MS } from '../core/repair/lifecycle.js';
import { messageOf } from '../core/text.js';

const ENCODED_SECRET = 'whsec_';
const MAX_REPLY_BYTES = 65_536;

export class WebhookError extends Error {
  override readonly name = 'WebhookError';

  constructor(
    message: string,
    readonly lasting: boolean,
    readonly status?: number,
  ) {
    super(message);
  }
}

/** Posts JSON, signed as the Standard Webhooks specification says, and returns the start of the reply. */
export async function callWebhook(
  endpoint: Endpoint,
  payload: { type: string; id: string; [field: string]: unknown },
  signal: AbortSignal,
): Promise<string> {
  const body = JSON.stringify(payload);
  const id = `${payload.id}-${payload.type}`;
  const timestamp = String(Math.floor(Date.now() / 1000));
  const signature = createHmac('sha256', await keyFor(endpoint))
    .update(`${id}.${timestamp}.${body}`)
    .digest('base64');
  const headers = {
    'content-type': 'application/json',
    'webhook-id': id,
    'webhook-timestamp': timestamp,
    'webhook-signature': `v1,${signature}`,
  };
  // A path or a query may hold a token.
  const name = `the webhook at ${new URL(endpoint.url).origin}`;
  try {
    const deadline = AbortSignal.any([signal, AbortSignal.timeout(REQUEST_DEADLINE_MS)]);
    const response = await fetch(endpoint.url, { method: 'POST', headers, body, redirect: 'manual', signal: deadline });
    const reply = await readStart(response);
    if (response.ok) return reply;
    const { status } = response;
    throw new WebhookError(
      `${name} answered ${status} to ${payload.type}`,
      status < 500 && ![408, 409, 429].includes(status),
      status,
    );
  } catch (error) {
    if (error instanceof WebhookError) throw error;
    throw new WebhookError(`cannot reach ${name}: ${messageOf((error as Error).cause ?? error)}`, false);
  }
}

async function keyFor({ secretFile, secretEnv = '' }: Endpoint): Promise<Buffer> {
  const secret = (
    secretFile ? await readFile(secretFile, 'utf8').catch(() => '') : (process.env[secretEnv] ?? '')
  ).trim();
  if (!secret)
    throw new WebhookError(`the webhook's secret in ${secretFile ?? `$${secretEnv}`} is missing or empty`, true);
  return secret.startsWith(ENCODED_SECRET)
    ? Buffer.from(secret.slice(ENCODED_SECRET.length), 'base64')
    : Buffer.from(secret);
}

async function readStart(response: Response): Promise<string> {
  let start = Buffer.alloc(0);
  for await (const chunk of response.body ?? []) {
    start = Buffer.concat([start, chunk as Uint8Array]);
    if (start.length >= MAX_REPLY_BYTES) break;
  }
  return start.toString();
}
