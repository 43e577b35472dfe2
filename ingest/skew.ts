import type { HealthEvent } from '../core/event.js';
import { latest, millisecondsOf } from '../core/stamp.js';
import { metrics } from '../platform/telemetry/metrics.js';

/** Of events that come together, the newest says most about their sender's clock. */
export function noteSkew({ events, receivedAt }: { events: HealthEvent[]; receivedAt: Date }): void {
  const newest = latest(events.map(({ sentAs, generatedTimestamp }) => sentAs ?? generatedTimestamp));
  const lead = (millisecondsOf(newest) - receivedAt.getTime()) / 1000;
  metrics.eventSkew.observe({ direction: lead > 0 ? 'ahead' : 'behind' }, Math.abs(lead));
}
