import type { Context } from '../../activities/context.js';
import { optOutOf } from '../../core/managed.js';
import type { LeaderLease } from '../../platform/store/leader-lease.js';
import { happenings } from '../../platform/telemetry/happenings.js';
import { metrics } from '../../platform/telemetry/metrics.js';
import { recordSpan } from '../../platform/telemetry/tracing.js';

/** How long after its arrival an event is taken to be in the journal. */
const STORED_WITHIN_MS = 3000;

interface Period {
  from: number;
  to: number;
  /** The opt-out label of each node that had one at its end. */
  labels: Map<string, string>;
}

/** Counts the events of opted-out nodes. Ingest does not know the Nodes, so one worker looks them up in the journal. */
export class OptOutCounter {
  private readonly uncounted: Period[] = [];
  private lookedAt?: number;

  constructor(
    private readonly context: Pick<Context, 'store' | 'nodes' | 'policy'>,
    private readonly leader: Pick<LeaderLease, 'claim' | 'isOurs'>,
  ) {}

  async look(now: number): Promise<void> {
    const period = { from: this.lookedAt ?? now, to: now, labels: this.labels() };
    this.lookedAt = now;
    if (period.labels.size > 0) {
      await this.leader.claim();
      if (this.leader.isOurs) this.uncounted.push(period);
    }
    const dueCount = this.uncounted.filter(({ to }) => to <= now - STORED_WITHIN_MS).length;
    for (const due of this.uncounted.splice(0, dueCount)) await this.count(due);
  }

  private labels(): Period['labels'] {
    const { nodes, policy } = this.context;
    const labels: Period['labels'] = new Map();
    for (const node of nodes.objects.values()) {
      const label = optOutOf(node, policy());
      if (label) labels.set(node.metadata.name, `${label.key}=${label.value}`);
    }
    return labels;
  }

  private async count({ from, to, labels }: Period): Promise<void> {
    for await (const { node, events, span } of this.context.store.journal.arrivals([...labels.keys()], from, to)) {
      const label = labels.get(node);
      metrics.optedOutEvents.inc({ label }, events);
      happenings.emit('eventsOptedOut', events);
      const attributes = { 'k8s.node.name': node, 'lazaret.label': label, 'lazaret.events': events };
      recordSpan('opted-out', { parent: span, attributes });
    }
  }
}
