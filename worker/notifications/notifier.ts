import PQueue from 'p-queue';
import type { NotificationSettings, WebhookSettings } from '../../config/sections/notifications.js';
import type { HistoryEntry } from '../../core/history.js';
import type { Notification, Outbox } from '../../platform/store/outbox.js';
import { metrics } from '../../platform/telemetry/metrics.js';
import { callWebhook, WebhookError } from '../../platform/webhook.js';
import { headersOf, urlOf } from './receiver.js';
import { LONGEST_PAUSE_MS, Rounds } from './rounds.js';

const CONCURRENCY = 8;
const SLOWEST_RESEND_MS = 3_600_000;

/** Sends what is in the outbox as CloudEvents. No webhook waits for another, and no workflow for any. */
export class Notifier {
  private readonly rounds = new Rounds();

  constructor(
    private readonly outbox: Outbox,
    private readonly settings: () => NotificationSettings,
  ) {}

  /** Starts a round for each webhook that is not in one. */
  async work(signal: AbortSignal): Promise<void> {
    const webhooks = Object.entries(this.settings().webhooks).filter(([, { format }]) => format === 'cloudevents');
    await this.outbox.collect((entry) => webhooks.filter(([, webhook]) => wants(webhook, entry)).map(([name]) => name));
    for (const [name, endpoint] of webhooks) this.rounds.start(name, signal, () => this.round(name, endpoint, signal));
  }

  idle(): Promise<void> {
    return this.rounds.idle();
  }

  /** Nodes go side by side, and each node's notifications in order. The first sign of an outage ends the round. */
  private async round(name: string, endpoint: WebhookSettings, signal: AbortSignal): Promise<void> {
    const byNode = new Map<string, Notification[]>();
    for (const notification of await this.outbox.due(name)) {
      byNode.set(notification.entry.node, [...(byNode.get(notification.entry.node) ?? []), notification]);
    }
    const queue = new PQueue({ concurrency: CONCURRENCY });
    const failures: unknown[] = [];
    for (const notifications of byNode.values()) {
      void queue.add(async () => {
        for (const notification of notifications) {
          if (failures.length === 0)
            await this.deliver(notification, endpoint, signal).catch((error) => failures.push(error));
        }
      });
    }
    await queue.onIdle();
    if (failures.length > 0) throw failures[0];
  }

  private async deliver(notification: Notification, endpoint: WebhookSettings, signal: AbortSignal): Promise<void> {
    const { webhook, entry } = notification;
    try {
      const receiver = { ...endpoint, url: await urlOf(endpoint), headers: await headersOf(endpoint) };
      await callWebhook(receiver, toCloudEvent(notification, this.settings().source), signal);
    } catch (error) {
      metrics.notifications.inc({ webhook, result: 'failed' });
      if (!(error instanceof WebhookError && error.lasting)) throw error;
      // One event that the receiver will not take must not hold up the rest.
      this.rounds.report(error);
      const age = Date.now() - entry.at;
      return this.outbox.postpone(
        notification,
        Date.now() + Math.min(Math.max(age, LONGEST_PAUSE_MS), SLOWEST_RESEND_MS),
      );
    }
    metrics.notifications.inc({ webhook, result: 'delivered' });
    await this.outbox.markDelivered(notification);
  }
}

function wants({ topics, phases }: WebhookSettings, { kind, phase }: HistoryEntry): boolean {
  return topics.some((topic) => topic === kind) && (!phase || (phases?.includes(phase) ?? true));
}

function toCloudEvent({ eventId, entry, revision }: Notification, source: string): Parameters<typeof callWebhook>[1] {
  const { node, at, kind, breaker, ...details } = entry;
  return {
    specversion: '1.0',
    id: eventId,
    source,
    type: `dev.lazaret.${typeOf(entry)}.v1`,
    subject: node || entry.incident?.name,
    time: new Date(at).toISOString(),
    datacontenttype: 'application/json',
    data: { node: node || undefined, revision, ...details },
  };
}

function typeOf({ kind, breaker, incident }: HistoryEntry): string {
  if (incident) return `incident.${incident.state}`;
  return breaker ? `breaker.${breaker}` : `node.${kind}`;
}
