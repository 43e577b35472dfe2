import type { IncomingEvent } from '../core/event.js';
import type { KubeObject } from '../core/kubernetes.js';
import {
  eventsForNodeEvent,
  isAbout,
  NODE_EVENTS_NAMESPACE,
  type NodeEvent,
  type NodeEventRule,
} from '../core/sources/node-events.js';
import type { Kube } from '../platform/kube/api.js';
import { pathOf } from '../platform/kube/paths.js';
import { Watch } from '../platform/kube/watch.js';
import { failureLog } from '../platform/telemetry/failure-log.js';
import { metrics } from '../platform/telemetry/metrics.js';

const SOURCE = 'Kubernetes Events';

export interface NodeEventsContext {
  kube: Kube;
  nodes: { objects: ReadonlyMap<string, KubeObject> };
  rules: () => NodeEventRule[];
  accept: (events: IncomingEvent[], lane: string) => Promise<unknown>;
}

/**
 * Stores the Events about Nodes that the config names. It remembers nothing across a start: every worker offers every
 * Event that the cluster still has, and the journal knows the repeats.
 */
export class NodeEventSource {
  private watch?: Watch<NodeEvent>;
  /** The rules under which each has been stored. A changed Event is a new object, and so is a changed config. */
  private readonly stored = new WeakMap<NodeEvent, NodeEventRule[]>();

  constructor(private readonly context: NodeEventsContext) {}

  /** What fails, or is about a Node that is not known yet, is taken up by a later call. */
  async work(): Promise<void> {
    const { nodes, accept } = this.context;
    const rules = this.context.rules();
    if (rules.length === 0) return this.stop();
    const { objects, fresh } = (this.watch ??= this.startWatch());
    const reachedAt = Date.now();
    const due = [...objects.values()].flatMap((source) => {
      const node = this.stored.get(source) !== rules && nodes.objects.get(source.involvedObject.name ?? '');
      const events = node && isAbout(source, node) ? eventsForNodeEvent(source, rules) : [];
      return events.length > 0 ? { source, events } : [];
    });
    const events = due.flatMap((one) => one.events);
    if (events.length > 0) await accept(events, SOURCE);
    for (const { source } of due) this.stored.set(source, rules);
    if (fresh) metrics.sourceReached.set({ source: SOURCE }, reachedAt / 1000);
  }

  stop(): void {
    this.watch?.stop();
    this.watch = undefined;
    metrics.sourceReached.remove({ source: SOURCE });
  }

  private startWatch(): Watch<NodeEvent> {
    // So that a watch that is never allowed shows as stalled too.
    metrics.sourceReached.set({ source: SOURCE }, Date.now() / 1000);
    return new Watch<NodeEvent>(this.context.kube, {
      path: pathOf({ apiVersion: 'v1', plural: 'events', namespace: NODE_EVENTS_NAMESPACE }),
      query: { fieldSelector: 'involvedObject.kind=Node' },
      slim: (event) => ({ ...event, metadata: { ...event.metadata, managedFields: undefined } }),
      onError: failureLog('node events'),
    });
  }
}
