import { formatDuration } from '../../core/duration.js';
import type { NodeView } from '../../core/view.js';
import type { Context } from '../context.js';
import { duration, fields, node, reason, text } from './fields.js';
import { orderNode } from './nodes.js';
import { operation } from './operation.js';
import { previewOf } from './preview.js';
import { nodeView } from './views.js';

const hold = operation({
  summary: 'Keep a node out of service, unrepaired.',
  method: 'POST',
  path: '/nodes/{node}/hold',
  role: 'operator',
  input: fields({
    node,
    ticket: text.describe('What the node is held for.'),
    duration: duration.optional(),
    reason: reason.optional(),
  }),
  output: nodeView,
  async run(context, { node, ticket, duration }) {
    await holdable(context, node);
    await context.nodes.hold(node, ticket, duration);
    return context.nodes.status(node);
  },
});

const previewHold = previewOf(hold, async (context, { node, duration }) => ({
  effects: [
    `${node} is kept out of service, and no new repair of it begins.`,
    duration ? `The hold ends by itself after ${formatDuration(duration)}.` : 'The hold lasts until someone ends it.',
  ],
  nodes: [await holdable(context, node)],
}));

const unhold = operation({
  summary: 'End a hold. The node is then repaired or released.',
  method: 'POST',
  path: '/nodes/{node}/unhold',
  role: 'operator',
  input: fields({ node, reason: reason.optional() }),
  output: nodeView,
  run: (context, { node, reason }) => orderNode(context, node, () => context.nodes.unhold(node, reason)),
});

/** An open node can be held while the API server is down. For any other, a typing error must not pass. */
async function holdable({ nodes, cluster }: Context, name: string): Promise<NodeView> {
  const view = await nodes.status(name);
  if (view.phase === 'healthy' && cluster.isKnown) await cluster.node(name);
  return view;
}

export const holdOperations = { hold, previewHold, unhold };
