/** Who is told what. */
import { z } from 'zod';
import { TOPICS } from '../../core/paging/needs.js';
import { PHASES } from '../../core/phases.js';
import { isHeaderValue } from '../../core/web.js';
import type { SecretSource } from '../../platform/secrets.js';
import { anyText, choice, section, text, textThat } from '../fields.js';
import { checkSecret, endpointKeys } from './providers.js';

const PAGERDUTY_URL = 'https://events.pagerduty.com/v2/enqueue';
const OWN_HEADERS = /^(content-(type|length)|host|connection|transfer-encoding|keep-alive|upgrade|expect|webhook-.*)$/i;

const { url, ...secretKeys } = endpointKeys;

const headerName = textThat(
  (name) => /^[\w!#$%&'*+.^`|~-]+$/.test(name) && !OWN_HEADERS.test(name),
  'the name of a header that Lazaret leaves to you',
);

/** The message leaves the value out, since it may be a token. */
const headerValue = z.union([
  anyText.refine(isHeaderValue, 'must be one line of ASCII'),
  section({
    secretFile: secretKeys.secretFile.describe("A file that holds the header's value."),
    secretEnv: secretKeys.secretEnv.describe('The name of an environment variable that holds it.'),
  }).superRefine(checkSecret),
]);

const webhook = section({
  format: choice(['cloudevents', 'slack', 'pagerduty']).prefault('cloudevents').describe('What the receiver expects.'),
  url: url.optional().describe("Where the request goes. For pagerduty it defaults to that service's own."),
  secretFile: secretKeys.secretFile.describe("A file that holds the signing secret, the routing key, or Slack's URL."),
  secretEnv: secretKeys.secretEnv.describe('The name of an environment variable that holds the same.'),
  headers: z.record(headerName, headerValue).prefault({}).describe('Sent with each request.'),
  topics: z
    .array(choice(TOPICS))
    .min(1)
    .prefault([...TOPICS])
    .describe('What it is told of.'),
  phases: z
    .array(choice(PHASES))
    .min(1)
    .optional()
    .describe('The phases that it is told of. By default all for cloudevents, and otherwise needs-attention.'),
})
  .superRefine((written, context) => {
    if (written.format === 'cloudevents' && !written.url)
      context.addIssue({ code: 'custom', path: ['url'], message: 'is required' });
    const silent = written.format === 'cloudevents' ? 'maintenance' : 'outcome';
    if (written.topics.every((topic) => topic === silent))
      context.addIssue({ code: 'custom', path: ['topics'], message: `${written.format} has no topic ${silent}` });
    if (written.format !== 'slack' || !written.url) checkSecret(written, context);
  })
  .transform((written) => ({
    ...written,
    url: written.url ?? (written.format === 'pagerduty' ? PAGERDUTY_URL : undefined),
  }));

export const notifications = section({
  source: text
    .refine((source) => /^[\w\-.~:/?#@!$&'()*+,;=%]+$/.test(source), 'must be a URI, such as //lazaret/my-cluster')
    .prefault('lazaret')
    .describe('The source of each CloudEvent and page, which tells clusters apart.'),
  webhooks: z.record(text, webhook).prefault({}).describe('Receivers, by name.'),
});

export type NotificationSettings = z.output<typeof notifications>;
export type WebhookSettings = z.output<typeof webhook>;

export function secretHeadersOf({ headers }: WebhookSettings): [name: string, SecretSource][] {
  return Object.entries(headers).flatMap(([name, value]) => (typeof value === 'string' ? [] : [[name, value]]));
}
