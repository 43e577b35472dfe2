import { z } from 'zod';
import { formatDuration } from '../../core/duration.js';
import { listSome, plural } from '../../core/text.js';
import type { NodeView } from '../../core/view.js';
import type { Context } from '../context.js';
import { OperationError } from '../errors.js';
import { duration, fields, flag, node, reason, selector, text } from './fields.js';
import { orderNode } from './nodes.js';
import { operation } from './operation.js';
import { previewOf } from './preview.js';
import { nodeView, skipped } from './views.js';

const terms = {
  ticket: text.describe('What it is held for.'),
  duration: duration.optional(),
  drain: flag.describe('Drain it too, within the limits.'),
  reason: reason.optional(),
};

const ending = {
  verify: flag.describe('Wait for the machine to be up, and verify it before its release.'),
  reason: reason.optional(),
};

const adminTo = { what: 'drain a node', applies: ({ drain }: { drain: boolean }): boolean => drain };

const hold = operation({
  summary: 'Keep a node out of service, unrepaired.',
  method: 'POST',
  path: '/nodes/{node}/hold',
  role: 'operator',
  adminTo,
  input: fields({ node, ...terms }),
  output: nodeView,
  async run(context, { node, ticket, duration, drain }) {
    await holdable(context, node);
    await context.nodes.hold(node, ticket, duration, { drain });
    return context.nodes.status(node);
  },
});

const previewHold = previewOf(hold, async (context, input) => {
  const view = await holdable(context, input.node);
  const replaced = view.hold ? [`It takes the place of the hold for ${view.hold.summary}.`] : [];
  return { effects: [...effectsOn(input.node, input), ...replaced], nodes: [view] };
});

const holdMany = operation({
  summary: 'Hold every node with some labels. One that is on hold for another ticket keeps that hold.',
  method: 'POST',
  path: '/hold',
  role: 'operator',
  adminTo,
  action: 'hold',
  input: fields({
    selector,
    nodes: z.array(node).optional().describe('From the `confirm` of a preview. No other node is held.'),
    ...terms,
  }),
  output: z.object({ held: z.array(z.string()), skipped }),
  nodesOf: ({ held }) => held,
  async run(context, { ticket, duration, drain, ...input }) {
    const { names, skipped } = await selectForHold(context, input.selector, ticket);
    const previewed = new Set(input.nodes ?? names);
    const held = names.filter((name) => previewed.has(name));
    for (const name of held) await context.nodes.hold(name, ticket, duration, { drain });
    return { held, skipped };
  },
});

const previewHoldMany = previewOf(holdMany, async (context, input) => {
  const { names, skipped } = await selectForHold(context, input.selector, input.ticket);
  const effects = effectsOn(`Each of ${plural(names.length, 'node')} (${listSome(names, 10)})`, input);
  return { effects, skipped, confirm: { nodes: names } };
});

const unhold = operation({
  summary: 'End a hold. The node is then repaired or released.',
  method: 'POST',
  path: '/nodes/{node}/unhold',
  role: 'operator',
  input: fields({ node, ...ending }),
  output: nodeView,
  run: (context, { node, reason, verify }) =>
    orderNode(context, node, () => context.nodes.unhold(node, reason, { verify })),
});

const unholdMany = operation({
  summary: 'End the holds for one ticket.',
  method: 'POST',
  path: '/unhold',
  role: 'operator',
  action: 'unhold',
  input: fields({ ticket: text, ...ending }),
  output: z.object({ unheld: z.array(z.string()) }),
  nodesOf: ({ unheld }) => unheld,
  async run({ nodes }, { ticket, reason, verify }) {
    const unheld = (await nodes.open()).filter(({ hold }) => hold?.ticket === ticket).map((view) => view.node);
    if (unheld.length === 0)
      throw new OperationError('not-found', `no node is on hold for ticket ${ticket}; lazaret status lists the holds`);
    for (const name of unheld) {
      await nodes.unhold(name, reason, { verify }).catch(async (error: unknown) => {
        // Its hold may have ended meanwhile, which must not leave the rest on theirs.
        if ((await nodes.status(name)).hold) throw error;
      });
    }
    return { unheld };
  },
});

function effectsOn(subject: string, { duration, drain }: { duration?: number; drain: boolean }): string[] {
  return [
    `${subject} is kept out of service, and no new repair of it begins.`,
    drain ? 'Its pods are removed, as the drain policies and the limits allow.' : 'Its pods stay.',
    duration ? `The hold ends by itself after ${formatDuration(duration)}.` : 'The hold lasts until someone ends it.',
  ];
}

/** Ending a rack's hold must not end that of a machine which is away for a repair of its own. */
async function selectForHold(
  { nodes, cluster }: Context,
  labelSelector: string,
  ticket: string,
): Promise<{ names: string[]; skipped: z.output<typeof skipped> }> {
  const selected = (await cluster.selected(labelSelector)).map(({ metadata }) => metadata.name);
  const tickets = new Map((await nodes.open()).map((view) => [view.node, view.hold?.ticket]));
  const isFree = (name: string): boolean => (tickets.get(name) ?? ticket) === ticket;
  const others = selected.filter((name) => !isFree(name));
  return {
    names: selected.filter(isFree),
    skipped: others.map((name) => ({ node: name, why: `${name} is on hold for ticket ${tickets.get(name)}` })),
  };
}

/** An open node can be held while the API server is down. For any other, a typing error must not pass. */
async function holdable({ nodes, cluster }: Context, name: string): Promise<NodeView> {
  const view = await nodes.status(name);
  if (view.phase === 'healthy' && cluster.isKnown) await cluster.node(name);
  return view;
}

export const holdOperations = { hold, previewHold, holdMany, previewHoldMany, unhold, unholdMany };
