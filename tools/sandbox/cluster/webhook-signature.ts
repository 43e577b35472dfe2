import { createHmac, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';

const ENCODED_SECRET = 'whsec_';
const TOLERANCE_SECONDS = 300;

/** Checks a Standard Webhooks signature. It shares no code with the sender, so that it can catch the sender's errors. */
export function isSigned(secret: string, headers: IncomingHttpHeaders, body: string): boolean {
  const { 'webhook-id': id, 'webhook-timestamp': sentAt, 'webhook-signature': signatures } = headers;
  if (typeof id !== 'string' || typeof sentAt !== 'string' || typeof signatures !== 'string') return false;
  const recent = Math.abs(Date.now() / 1000 - Number(sentAt)) <= TOLERANCE_SECONDS;
  const key = secret.startsWith(ENCODED_SECRET) ? Buffer.from(secret.slice(ENCODED_SECRET.length), 'base64') : secret;
  const expected = Buffer.from(`v1,${createHmac('sha256', key).update(`${id}.${sentAt}.${body}`).digest('base64')}`);
  const offered = signatures.split(' ').map((signature) => Buffer.from(signature));
  return recent && offered.some((given) => given.length === expected.length && timingSafeEqual(given, expected));
}
