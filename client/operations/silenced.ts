/** A node whose faults are all silenced has no episode, and so is not among the open ones. */
import { silences, type Silence } from '../../core/controls.js';
import type { StringMap } from '../../core/kubernetes.js';
import type { NodeView } from '../../core/view.js';
import type { Context } from '../context.js';

/** The nodes that have a fault which a silence keeps from counting, by name. */
export async function silencedNodes(context: Context): Promise<NodeView[]> {
  const active = await context.fleet.silences();
  if (active.length === 0) return [];
  const candidates = await context.nodes.withFaults(active.map(({ agent, check }) => ({ agent, check })));
  const everyNode = active.some(({ selector }) => selector) ? await context.cluster.all() : [];
  const labels = new Map(everyNode.map(({ metadata }) => [metadata.name, metadata.labels]));
  return candidates
    .map((view) => marked(view, active, labels.get(view.node)))
    .filter(({ faults }) => faults.some(({ silencedBy }) => silencedBy));
}

/** Says of each fault which silence keeps it from counting. */
export async function withSilences({ fleet, cluster }: Context, view: NodeView): Promise<NodeView> {
  const active = view.faults.length > 0 ? await fleet.silences() : [];
  const needsLabels = active.some(({ selector }) => selector);
  const labels = needsLabels ? await cluster.labelsOf(view.node) : undefined;
  return marked(view, labels ? active : active.filter(({ selector }) => !selector), labels);
}

function marked(view: NodeView, active: Silence[], labels: StringMap | undefined): NodeView {
  const faults = view.faults.map((fault) => {
    const sources = [fault, fault.evidence ?? fault];
    const silencedBy = active.find((silence) => sources.some((source) => silences(silence, source, labels)))?.id;
    return { ...fault, silencedBy };
  });
  return { ...view, faults };
}
