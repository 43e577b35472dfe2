import PQueue from 'p-queue';
import type { NotificationSettings } from '../../config/sections/neighbours.js';
import type { HistoryEntry } from '../../core/history.js';
import type { Endpoint } from '../../core/policy.js';
import type { Notification, Outbox } from '../../platform/store/outbox.js';
import { failureLog } from '../../platform/telemetry/failure-log.js';
import { metrics } from '../../platform/telemetry/metrics.js';
import { callWebhook, WebhookError } from '../../platform/webhook.js';

const CONCURRENCY = 8;
const FIRST_PAUSE_MS = 500;
const LONGEST_PAUSE_MS = 30_000;
const SLOWEST_RESEND_MS = 3_600_000;

/** Sends what is in the outbox as CloudEvents. No webhook waits for another, and no workflow for any. */
export class Notifier {
  private readonly rounds = new Map<string, Promise<void>>();
  private readonly outages = new Map<string, { pause: number; until: number }>();
  private readonly report = failureLog('notifications');

  constructor(
    private readonly outbox: Outbox,
    private readonly settings: () => NotificationSettings,
  ) {}

  /** Starts a round for each webhook that is not in one. */
  async work(signal: AbortSignal): Promise<void> {
    const webhooks = Object.entries(this.settings().webhooks);
    await this.outbox.collect(({ kind }) =>
      webhooks.filter(([, { topics }]) => topics.some((topic) => topic === kind)).map(([name]) => name),
    );
    for (const [name, endpoint] of webhooks) {
      if (this.rounds.has(name) || Date.now() < (this.outages.get(name)?.until ?? 0)) continue;
      const round = this.round(name, endpoint, signal).then(
        () => void this.outages.delete(name),
        (error: unknown) => void (signal.aborted || this.backOff(name, error)),
      );
      this.rounds.set(
        name,
        round.finally(() => this.rounds.delete(name)),
      );
    }
  }

  async idle(): Promise<void> {
    await Promise.all(this.rounds.values());
  }

  /** Nodes go side by side, and each node's notifications in order. The first sign of an outage ends the round. */
  private async round(name: string, endpoint: Endpoint, signal: AbortSignal): Promise<void> {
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

  private async deliver(notification: Notification, endpoint: Endpoint, signal: AbortSignal): Promise<void> {
    const { webhook, entry } = notification;
    try {
      await callWebhook(endpoint, toCloudEvent(notification, this.settings().source), signal);
    } catch (error) {
      metrics.notifications.inc({ webhook, result: 'failed' });
      if (!(error instanceof WebhookError && error.lasting)) throw error;
      // One event that the receiver will not take must not hold up the rest.
      this.report(error);
      const age = Date.now() - entry.at;
      return this.outbox.postpone(
        notification,
        Date.now() + Math.min(Math.max(age, LONGEST_PAUSE_MS), SLOWEST_RESEND_MS),
      );
    }
    metrics.notifications.inc({ webhook, result: 'delivered' });
    await this.outbox.markDelivered(notification);
  }

  private backOff(name: string, error: unknown): void {
    this.report(error);
    const pause = Math.min(2 * (this.outages.get(name)?.pause ?? FIRST_PAUSE_MS / 2), LONGEST_PAUSE_MS);
    this.outages.set(name, { pause, until: Date.now() + pause });
  }
}

function toCloudEvent({ eventId, entry, revision }: Notification, source: string): Parameters<typeof callWebhook>[1] {
  const { node, at, kind, breaker, ...details } = entry;
  return {
    specversion: '1.0',
    id: eventId,
    source,
    type: `dev.lazaret.${typeOf(entry)}.v1`,
    subject: node || undefined,
    time: new Date(at).toISOString(),
    datacontenttype: 'application/json',
    data: { node: node || undefined, revision, ...details },
  };
}

function typeOf({ kind, breaker }: HistoryEntry): string {
  return breaker ? `breaker.${breaker}` : `node.${kind}`;
}
