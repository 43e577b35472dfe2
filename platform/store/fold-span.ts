import type { HealthEvent } from '../../core/event.js';
import { currentSpan, inSpan, isTracing, type Traceparent } from '../telemetry/tracing.js';

/** The events of several requests can share a fold. */
const arrivals = new WeakMap<HealthEvent, Traceparent>();

export function arrivedIn(span: Traceparent | undefined, events: HealthEvent[]): HealthEvent[] {
  if (span && isTracing()) for (const event of events) arrivals.set(event, span);
  return events;
}

/**
 * For a fold that a workflow has to hear of. Its span is in the trace of the event that has brought the `fault`, or else
 * of a clear. It links to those of the other events, and to the trace that the node is in already.
 */
export function inFoldSpan<Result>(
  { events, fault, ongoing }: { events: HealthEvent[]; fault?: HealthEvent; ongoing?: Traceparent },
  save: (span?: Traceparent) => Promise<Result>,
): Promise<Result> {
  if (!isTracing()) return save();
  const cause = events.find(({ isHealthy, checkName }) =>
    fault ? !isHealthy && checkName === fault.checkName : isHealthy,
  );
  const parent = cause && arrivals.get(cause);
  const others = new Set(events.map((event) => arrivals.get(event)).filter((span) => span !== parent));
  const attributes = {
    'k8s.node.name': events[0]?.nodeName,
    'lazaret.events': events.length,
    'lazaret.change': fault ? 'fault' : 'clear',
    'lazaret.agent': cause?.agent,
    'lazaret.check': cause?.checkName,
  };
  return inSpan('fold', { parent, links: [...others, ongoing], attributes }, () => save(currentSpan()));
}
