/** What it takes to call one receiver. No error from here quotes a secret. */
import type { WebhookSettings } from '../../config/sections/notifications.js';
import { isHeaderValue, urlProblem } from '../../core/web.js';
import { placeOfSecret, readSecret, type SecretSource } from '../../platform/secrets.js';
import { WebhookError } from '../../platform/webhook.js';

/** Read for each call, so that a secret can be rotated. */
export async function headersOf({ headers }: WebhookSettings): Promise<Record<string, string>> {
  const entries = Object.entries(headers).map(async ([name, value]) => [
    name,
    typeof value === 'string' ? value : await secretIn(value, `the header ${name}`, isHeaderValue),
  ]);
  return Object.fromEntries(await Promise.all(entries)) as Record<string, string>;
}

/** Slack's URL is itself the secret. */
export async function urlOf(webhook: WebhookSettings): Promise<string> {
  return webhook.url ?? secretIn(webhook, "Slack's URL", (url) => !urlProblem(url));
}

export function routingKeyOf(webhook: WebhookSettings): Promise<string> {
  return secretIn(webhook, 'the routing key', (key) => !/\s/.test(key));
}

async function secretIn(source: SecretSource, what: string, isValid: (secret: string) => boolean): Promise<string> {
  const secret = await readSecret(source).catch(() => '');
  if (secret && isValid(secret)) return secret;
  throw new WebhookError(`${what} in ${placeOfSecret(source)} is ${secret ? 'not valid' : 'missing or empty'}`, true);
}
