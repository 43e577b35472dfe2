import type { NotificationSettings, WebhookSettings } from '../../config/sections/notifications.js';
import { describeFault } from '../../core/faults/describe.js';
import { summaryOf } from '../../core/maintenance/view.js';
import { pagerDutyEvent, slackMessage, type Letter } from '../../core/paging/formats.js';
import { needsOf, type Fleet, type Interests } from '../../core/paging/needs.js';
import { afterSending, beforeSending, dueMessages, planPages } from '../../core/paging/pages.js';
import { unreconciled } from '../../core/restore/doubt.js';
import { clip } from '../../core/text.js';
import { nodesIn, Pages } from '../../platform/store/pages.js';
import type { Store } from '../../platform/store/store.js';
import { metrics } from '../../platform/telemetry/metrics.js';
import { postJson, WebhookError } from '../../platform/webhook.js';
import { headersOf, routingKeyOf, urlOf } from './receiver.js';
import { Rounds } from './rounds.js';

/** Slack takes one message a second, and PagerDuty 120 a minute. */
const BETWEEN_MESSAGES_MS = 1000;

/**
 * Keeps Slack and PagerDuty up to date with what needs a person. It goes by the present state, not by its changes, so
 * after an outage it tells only what is still so.
 */
export class Pager {
  private readonly rounds = new Rounds();
  private readonly pages: Pages;
  /** For each webhook, the pages that it has refused. They go last, so as not to hold up the rest. */
  private readonly refused = new Map<string, string[]>();

  constructor(
    private readonly store: Store,
    private readonly settings: () => NotificationSettings,
  ) {
    this.pages = new Pages(store.db);
  }

  /** Sends each webhook at most one message. */
  async work(signal: AbortSignal): Promise<void> {
    const webhooks = Object.entries(this.settings().webhooks).filter(
      ([name, { format }]) => format !== 'cloudevents' && this.rounds.isFree(name),
    );
    if (webhooks.length === 0) return;
    const fleet = await this.readFleet(webhooks.map(([, webhook]) => interestsOf(webhook)));
    for (const [name, webhook] of webhooks)
      this.rounds.start(name, signal, () => this.round(name, webhook, fleet, signal));
  }

  idle(): Promise<void> {
    return this.rounds.idle();
  }

  private async readFleet(interests: Interests[]): Promise<Fleet> {
    const { ledgers, incidents, maintenances, fleet } = this.store;
    // The nodes first, so that an incident or a trip that they wait for is seen too.
    const nodes = await nodesIn(
      ledgers,
      interests.flatMap(({ phases }) => phases),
    );
    const [open, planned, breaker, controls] = await Promise.all([
      incidents.list('open'),
      maintenances.list(),
      fleet.tripOnly(),
      fleet.controls(),
    ]);
    return {
      nodes,
      incidents: open,
      maintenances: planned.map(summaryOf),
      trip: breaker?.trip,
      restore: unreconciled(controls),
    };
  }

  private async round(name: string, webhook: WebhookSettings, fleet: Fleet, signal: AbortSignal): Promise<number> {
    const stored = await this.pages.read(`${webhook.format}/${name}`);
    const now = Date.now();
    const pages = planPages(stored.pages, needsOf(fleet, interestsOf(webhook), now), now);
    const due = dueMessages(pages, now);
    const refused = (this.refused.get(name) ?? []).filter((key) => due.some(({ page }) => page.key === key));
    const [message] = due.sort((a, b) => refused.indexOf(a.page.key) - refused.indexOf(b.page.key));
    const intended = await this.pages.save(stored, message ? beforeSending(pages, message) : pages);
    if (!message) return 0;

    const { key, node } = message.page;
    const letter = { ...message, source: this.settings().source, faults: node ? await this.faultsOf(node) : [] };
    try {
      await send(webhook, letter, signal);
    } catch (error) {
      metrics.notifications.inc({ webhook: name, result: 'failed' });
      if (error instanceof WebhookError && error.lasting)
        this.refused.set(name, [...refused.filter((other) => other !== key), key]);
      throw error;
    }
    metrics.notifications.inc({ webhook: name, result: 'delivered' });
    await this.pages.save(intended, afterSending(intended.pages, message));
    return BETWEEN_MESSAGES_MS;
  }

  /** The fatal ones first. */
  private async faultsOf(node: string): Promise<string[]> {
    const events = (await this.store.ledgers.read(node)).ledger.faults.map(({ event }) => event);
    return events
      .sort((a, b) => Number(b.isFatal) - Number(a.isFatal))
      .map((event) => [describeFault(event), clip(event.message, 200)].filter(Boolean).join(': '));
  }
}

/** A channel is told of every incident. Nobody is woken for one that Lazaret mends by itself. */
function interestsOf({ format, topics, phases }: WebhookSettings): Interests {
  return { topics, phases: phases ?? ['needs-attention'], everyIncident: format === 'slack' && !phases };
}

async function send(webhook: WebhookSettings, letter: Letter, signal: AbortSignal): Promise<void> {
  const payload =
    webhook.format === 'slack' ? slackMessage(letter) : pagerDutyEvent(letter, await routingKeyOf(webhook));
  const call = {
    body: JSON.stringify(payload),
    headers: await headersOf(webhook),
    about: `the page ${letter.page.key}`,
  };
  await postJson(await urlOf(webhook), call, signal);
}
