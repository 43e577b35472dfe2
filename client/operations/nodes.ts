import { z } from 'zod';
import { selects } from '../../core/selector.js';
import type { NodeView } from '../../core/view.js';
import type { Context } from '../context.js';
import { OperationError } from '../errors.js';
import { fields, flag, node, reason, selector } from './fields.js';
import { operation } from './operation.js';
import { cutPage, pageOf, paging } from './paging.js';
import { previewOf } from './preview.js';
import { silencedNodes, withSilences } from './silenced.js';
import { nodeView, outcome, phase, time } from './views.js';

/** The node's status. A name that neither Lazaret nor the cluster knows is refused. */
export async function knownNode({ nodes, cluster }: Context, name: string): Promise<NodeView> {
  const view = await nodes.status(name);
  await cluster.requireKnown(view);
  return view;
}

/** Gives an order to a known node, and answers with its status after that. */
export async function orderNode(context: Context, name: string, give: () => Promise<void>): Promise<NodeView> {
  await knownNode(context, name);
  await give();
  return context.nodes.status(name);
}

/** Those of the nodes that have these labels. */
export async function among(
  { cluster }: Context,
  views: NodeView[],
  labelSelector: string | undefined,
): Promise<NodeView[]> {
  if (!labelSelector) return views;
  const selected = (await cluster.all()).filter(({ metadata }) => selects(labelSelector, metadata.labels));
  const names = new Set(selected.map(({ metadata }) => metadata.name));
  return views.filter((view) => names.has(view.node));
}

const listNodes = operation({
  summary: 'List the open nodes, by name.',
  method: 'GET',
  path: '/nodes',
  role: 'viewer',
  input: fields({
    stuck: flag.describe('Only nodes that need a person, or whose step keeps failing.'),
    silenced: flag.describe('The nodes with a silenced fault instead, open or not.'),
    selector: selector.optional(),
    ...paging,
  }),
  output: pageOf(nodeView),
  async run(context, { stuck, silenced, selector, ...page }) {
    const all = await (silenced ? silencedNodes(context) : context.nodes.open());
    const views = (await among(context, all, selector)).filter((view) => view.stuck || !stuck);
    const nothing = views.length === 0 && (await context.cluster.selectsNothing(selector));
    if (nothing) throw new OperationError('not-found', nothing);
    return cutPage(views, (view) => view.node, page);
  },
});

const getNode = operation({
  summary: 'Show one node.',
  method: 'GET',
  path: '/nodes/{node}',
  role: 'viewer',
  input: fields({ node }),
  output: nodeView,
  run: async (context, { node }) => withSilences(context, await knownNode(context, node)),
});

const historyEntry = z
  .object({
    node: z.string().describe('Empty for what concerns the whole fleet.'),
    at: time,
    kind: z.string(),
    text: z.string(),
    episode: z.int().optional(),
    phase: phase.optional(),
    outcome: outcome.optional(),
    by: z.string().optional(),
    breaker: z.enum(['tripped', 'reset']).optional(),
    incident: z.object({ name: z.string(), state: z.string() }).optional(),
    ended: z.object({ purpose: z.string(), action: z.string(), result: z.string() }).optional(),
    took: z.number().optional().describe('In milliseconds.'),
  })
  .meta({ id: 'HistoryEntry' });

const getHistory = operation({
  summary: "Show the latest of a node's timeline, oldest first.",
  method: 'GET',
  path: '/nodes/{node}/history',
  role: 'viewer',
  input: fields({ node, limit: z.int().min(1).default(200).describe('How many of the latest entries to show.') }),
  output: z.object({ items: z.array(historyEntry) }),
  async run(context, { node, limit }) {
    const entries = await context.nodes.history(node, limit);
    if (!entries.some((entry) => entry.node)) await knownNode(context, node);
    return { items: entries.map((entry) => ({ ...entry, at: new Date(entry.at).toISOString() })) };
  },
});

const retry = operation({
  summary: 'Try a failed or backed-off step again now.',
  method: 'POST',
  path: '/nodes/{node}/retry',
  role: 'operator',
  adminTo: {
    what: 'start a ladder again, or repair a node despite an incident, a restore or the risk to Lazaret itself',
    applies: async ({ node, resetAttempts, inBulk }, { nodes }) =>
      resetAttempts || (!inBulk && !!(await nodes.blockOn(node))),
  },
  input: fields({
    node,
    resetAttempts: flag.describe('Start the ladder again from its first rung.'),
    inBulk: flag.describe('Nobody has looked at this very node, so one that a restore has left in doubt stays so.'),
    reason: reason.optional(),
  }),
  output: nodeView,
  run: (context, { node, ...terms }) => orderNode(context, node, () => context.nodes.retry(node, terms)),
});

const previewRetry = previewOf(retry, async (context, { node, resetAttempts }) => {
  const view = await knownNode(context, node);
  if (view.phase === 'healthy') {
    return { effects: ['Nothing is retried.'], skipped: [{ node, why: `${node} has no open episode` }] };
  }
  const step = view.failing
    ? `The step ${view.failing.step} is tried again now.`
    : 'A back-off ends now, and a refused request or a failed verification is tried again.';
  const block = await context.nodes.blockOn(node);
  if (block) return { effects: [`Despite the ${block}, ${node} goes on to its repair or its release.`], nodes: [view] };
  const ladder = resetAttempts
    ? `The ladder starts again from its first rung, so ${node} can be drained and repaired again.`
    : 'No limit is passed, and no extra attempt is given.';
  return { effects: [step, ladder], nodes: [view] };
});

const forceDrain = operation({
  summary: 'End a waiting drain by deleting its pods.',
  method: 'POST',
  path: '/nodes/{node}/force-drain',
  role: 'admin',
  action: 'drain',
  input: fields({ node, reason }),
  output: nodeView,
  run: (context, { node, reason }) => orderNode(context, node, () => context.nodes.forceDrain(node, reason)),
});

const abandon = operation({
  summary: 'Stop waiting for a request whose provider will not answer.',
  method: 'POST',
  path: '/nodes/{node}/abandon',
  role: 'admin',
  input: fields({ node, reason }),
  output: nodeView,
  run: (context, { node, reason }) => orderNode(context, node, () => context.nodes.abandon(node, reason)),
});

export const nodeOperations = { listNodes, getNode, getHistory, retry, previewRetry, forceDrain, abandon };
