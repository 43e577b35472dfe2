/** Stand-ins for Slack's incoming webhooks and PagerDuty's Events API v2. They refuse what the published limits rule out. */
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { z } from 'zod';

export const ROUTING_KEY = '0123456789abcdef0123456789abcdef';
export const SLACK_PATH = '/services/T000/B000/a-secret-token';

const plain = (longest: number) =>
  z.strictObject({ type: z.literal('plain_text'), text: z.string().min(1).max(longest), emoji: z.boolean() });

export const slackSchema = z.strictObject({
  text: z.string().min(1).max(4000),
  mrkdwn: z.boolean(),
  unfurl_links: z.boolean(),
  unfurl_media: z.boolean(),
  blocks: z
    .array(
      z.discriminatedUnion('type', [
        z.strictObject({ type: z.literal('header'), text: plain(150) }),
        z.strictObject({ type: z.literal('section'), text: plain(3000) }),
        z.strictObject({ type: z.literal('context'), elements: z.array(plain(3000)).min(1).max(10) }),
      ]),
    )
    .max(50),
});

const keys = { routing_key: z.literal(ROUTING_KEY), dedup_key: z.string().min(1).max(255) };

export const pagerDutySchema = z
  .discriminatedUnion('event_action', [
    z.strictObject({ ...keys, event_action: z.literal('resolve') }),
    z.strictObject({
      ...keys,
      event_action: z.literal('trigger'),
      client: z.string().optional(),
      payload: z.strictObject({
        summary: z.string().min(1).max(1024),
        severity: z.enum(['critical', 'error', 'warning', 'info']),
        source: z.string().min(1),
        group: z.string().optional(),
        timestamp: z.iso.datetime().optional(),
        custom_details: z.record(z.string(), z.string()).optional(),
      }),
    }),
  ])
  .refine((event) => Buffer.byteLength(JSON.stringify(event)) <= 512_000, 'is too large');

export async function startPagers() {
  const slack: z.output<typeof slackSchema>[] = [];
  const pagerDuty: z.output<typeof pagerDutySchema>[] = [];
  const refusals: string[] = [];
  const headers: IncomingHttpHeaders[] = [];
  const services = new Map([
    [SLACK_PATH, { schema: slackSchema, taken: slack as unknown[], status: 200, most: 1, per: 1000, times: [0] }],
    ['/v2/enqueue', { schema: pagerDutySchema, taken: pagerDuty, status: 202, most: 120, per: 60_000, times: [0] }],
  ]);
  const outage = { status: 0 };

  const server = createServer(async (request, response) => {
    const body = await text(request);
    const service = services.get(request.url ?? '');
    const refuse = (status: number, why: string) => {
      refusals.push(`${request.url}: ${why}`);
      response.writeHead(status, { 'retry-after': '1' }).end();
    };
    if (outage.status) return void response.writeHead(outage.status, { 'retry-after': '1' }).end();
    if (!service || request.headers['content-type'] !== 'application/json') return refuse(404, 'no such service');
    if (service.times.filter((time) => Date.now() - time < service.per).length >= service.most)
      return refuse(429, 'too fast');
    service.times.push(Date.now());
    const { data, error } = service.schema.safeParse(JSON.parse(body));
    if (error) return refuse(400, error.message);
    service.taken.push(data);
    headers.push(request.headers);
    response.writeHead(service.status).end('ok');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    ...{ slack, pagerDuty, refusals, headers, outage },
    slackUrl: origin + SLACK_PATH,
    pagerDutyUrl: `${origin}/v2/enqueue`,
    /** The first line of each message. */
    titles: () => slack.map((message) => message.text.split('\n')[0]),
    close: () => server.close().closeAllConnections(),
  };
}
