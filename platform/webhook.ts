import { Webhook } from 'standardwebhooks';
import type { Endpoint } from '../core/policy.js';
import { REQUEST_DEADLINE_MS } from '../core/repair/intent.js';
import { messageOf } from '../core/text.js';
import { withDeadline } from './deadline.js';
import { placeOfSecret, readSecret } from './secrets.js';

const ENCODED_SECRET = 'whsec_';
const MAX_REPLY_BYTES = 65_536;
const LONGEST_RETRY_AFTER_MS = 5 * 60_000;
const NEVER_CONNECTED = /^(ENOTFOUND|EAI_AGAIN|ECONNREFUSED|UND_ERR_CONNECT_TIMEOUT|UNABLE_TO_\w+)$|CERT/;

export class WebhookError extends Error {
  override readonly name = 'WebhookError';

  constructor(
    message: string,
    readonly lasting: boolean,
    /** Whether the call is known to have had no effect. */
    readonly harmless = lasting,
    /** How many milliseconds the receiver has asked us to wait. */
    readonly retryAfter = 0,
  ) {
    super(message);
  }
}

/** Posts JSON, signed as the Standard Webhooks specification says, and returns the start of the reply. */
export async function callWebhook(
  endpoint: Endpoint & { headers?: Record<string, string> },
  payload: { type: string; id: string; [field: string]: unknown },
  signal: AbortSignal,
  messageId = payload.id,
): Promise<string> {
  const body = JSON.stringify(payload);
  const sentAt = new Date();
  const signer = new Webhook(await keyFor(endpoint), { format: 'raw' });
  const headers = {
    ...endpoint.headers,
    ...('specversion' in payload && { 'content-type': 'application/cloudevents+json' }),
    'webhook-id': messageId,
    'webhook-timestamp': String(Math.floor(sentAt.getTime() / 1000)),
    'webhook-signature': signer.sign(messageId, sentAt, body),
  };
  return postJson(endpoint.url, { body, headers, about: payload.type }, signal);
}

/** Returns the start of the reply. `about` says in an error what was sent. */
export async function postJson(
  url: string,
  call: { body: string; headers: Record<string, string>; about: string },
  signal: AbortSignal,
): Promise<string> {
  const [body, headers] = [call.body, { 'content-type': 'application/json', ...call.headers }];
  // A path or a query may hold a token.
  const name = `the webhook at ${new URL(url).origin}`;
  try {
    const deadline = withDeadline(signal, REQUEST_DEADLINE_MS);
    const response = await fetch(url, { method: 'POST', headers, body, redirect: 'manual', signal: deadline });
    const reply = await readStart(response);
    if (response.ok) return reply;
    const { status } = response;
    const lasting = status < 500 && ![408, 409, 429].includes(status);
    const retryAfter = Math.min(1000 * Number(response.headers.get('retry-after')) || 0, LONGEST_RETRY_AFTER_MS);
    throw new WebhookError(`${name} answered ${status} to ${call.about}`, lasting, lasting, retryAfter);
  } catch (error) {
    if (error instanceof WebhookError) throw error;
    const cause = ((error as Error).cause ?? error) as NodeJS.ErrnoException;
    const code = String(cause.code);
    throw new WebhookError(`cannot reach ${name}: ${messageOf(cause) || code}`, false, NEVER_CONNECTED.test(code));
  }
}

/** The library would take a plain secret for base64, and refuse an encoded one that lacks its padding. */
async function keyFor(endpoint: Endpoint): Promise<Buffer> {
  const secret = await readSecret(endpoint).catch(() => '');
  const key = secret.startsWith(ENCODED_SECRET)
    ? Buffer.from(secret.slice(ENCODED_SECRET.length), 'base64')
    : Buffer.from(secret);
  if (key.length > 0) return key;
  throw new WebhookError(
    `the webhook's secret in ${placeOfSecret(endpoint)} is missing or empty, or is not text`,
    true,
  );
}

async function readStart(response: Response): Promise<string> {
  let start = Buffer.alloc(0);
  for await (const chunk of response.body ?? []) {
    start = Buffer.concat([start, chunk as Uint8Array]);
    if (start.length >= MAX_REPLY_BYTES) break;
  }
  return start.toString();
}
