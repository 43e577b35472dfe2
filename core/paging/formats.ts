/** A message as Slack's incoming webhooks and PagerDuty's Events API v2 take it. */
import { clip, digest, listSome, printable } from '../text.js';
import type { Message } from './pages.js';

export interface Letter extends Message {
  /** Which Lazaret this is. */
  source: string;
  /** Of the page's node, each with its monitor's message. */
  faults: string[];
}

const SLACK = { header: 150, text: 3000 };
const PAGERDUTY = { summary: 1024, key: 255 };
const NODES_SHOWN = 20;
const FAULTS_SHOWN = 3;
const DETAIL_LENGTH = 2000;

export function slackMessage({ action, page, source, faults }: Letter): object {
  const title = action === 'resolve' ? `Resolved: ${page.title}` : page.title;
  const details = action === 'resolve' ? [] : Object.entries(detailsOf(page, faults));
  const lines = details.map(([name, text]) => `${name}: ${text}`);
  const plain = (text: string, length: number): object => ({
    type: 'plain_text',
    text: escaped(text, length),
    emoji: false,
  });
  return {
    // Shown in a phone's notification, and by servers that know no blocks.
    text: escaped([title, ...lines].join('\n'), SLACK.text),
    mrkdwn: false,
    unfurl_links: false,
    unfurl_media: false,
    blocks: [
      { type: 'header', text: plain(title, SLACK.header) },
      ...lines.map((line) => ({ type: 'section', text: plain(line, SLACK.text) })),
      { type: 'context', elements: [plain(source, SLACK.text)] },
    ],
  };
}

export function pagerDutyEvent({ action, page, source, faults }: Letter, routingKey: string): object {
  const key = `${source}/${page.key}`;
  const event = {
    routing_key: routingKey,
    event_action: action,
    dedup_key: key.length <= PAGERDUTY.key ? key : digest(key, 64),
  };
  if (action === 'resolve') return event;
  const payload = {
    // Only this is read out in a call or shown in a text message.
    summary: clip(`${page.title}: ${inert(page.cause)}`, PAGERDUTY.summary),
    severity: page.severity,
    source: page.node ?? source,
    group: source,
    timestamp: new Date(page.openedAt).toISOString(),
    custom_details: detailsOf(page, faults),
  };
  return { ...event, client: 'Lazaret', payload };
}

function detailsOf({ cause, remedy, nodes }: Message['page'], faults: string[]): Record<string, string> {
  const details = {
    Cause: cause,
    Faults: listSome(faults, FAULTS_SHOWN, '; '),
    Nodes: listSome(nodes ?? [], NODES_SHOWN),
    Remedy: remedy ?? '',
  };
  const given = Object.entries(details).filter(([, text]) => text !== '');
  return Object.fromEntries(given.map(([name, text]) => [name, clip(inert(text), DETAIL_LENGTH)]));
}

/** Chat clients make links of bare addresses, and some make mentions of bare names. */
function inert(text: string): string {
  return printable(text)
    .replaceAll('://', '[:]//')
    .replace(/\b(www)\./gi, '$1[.]')
    .replace(/(?<![a-z\d])@/gi, '[@]');
}

/** Slack reads `<...>` as a mention or a link. The limit counts the escapes, and none is cut in two. */
function escaped(text: string, length: number): string {
  const whole = text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  return clip(whole, length).replace(/&\w*(?=\.\.\.$)/, '');
}
