import { z } from 'zod';
import { plural } from '../../core/text.js';
import type { Context } from '../context.js';
import { OperationError } from '../errors.js';
import type { ReleasePlan, Seen } from '../nodes.js';
import { fields, node, reason, selector } from './fields.js';
import { knownNode } from './nodes.js';
import { operation } from './operation.js';
import { previewOf, type Preview } from './preview.js';
import { skipped } from './views.js';

const seen = z
  .array(fields({ node, faults: z.array(fields({ id: z.string(), lastSeen: z.iso.datetime({ precision: 9 }) })) }))
  .optional()
  .describe('From the `confirm` of a preview. Only these nodes are released, and only these reports dismissed.');

const released = z.object({ released: z.array(z.string()), skipped });

const release = operation({
  summary: "Dismiss a node's faults and return it to service.",
  method: 'POST',
  path: '/nodes/{node}/release',
  role: 'operator',
  input: fields({ node, reason, seen }),
  output: released,
  async run(context, { node, reason, seen }) {
    await knownNode(context, node);
    const plan = await context.nodes.planRelease([node]);
    if (plan.skipped[0]) throw new OperationError('conflict', plan.skipped[0].why);
    return carryOut(context, plan, reason, seen);
  },
});

const previewRelease = previewOf(release, async (context, { node }) => {
  await knownNode(context, node);
  return outlookOf(await context.nodes.planRelease([node]));
});

const releaseMany = operation({
  summary: 'Release the named nodes, or every open node with some labels.',
  method: 'POST',
  path: '/release',
  role: 'operator',
  action: 'release',
  input: fields({ nodes: z.array(node).optional(), selector: selector.optional(), reason, seen }),
  output: released,
  nodesOf: (result) => result.released,
  run: async (context, input) => carryOut(context, await planMany(context, input), input.reason, input.seen),
});

const previewReleaseMany = previewOf(releaseMany, async (context, input) => outlookOf(await planMany(context, input)));

async function planMany(
  { nodes, cluster }: Context,
  { nodes: names, selector }: { nodes?: string[]; selector?: string },
): Promise<ReleasePlan> {
  if (names && !selector) return nodes.planRelease([...new Set(names)]);
  if (names || !selector) throw new OperationError('invalid', 'give either nodes or a selector');
  const selected = new Set((await cluster.selected(selector)).map(({ metadata }) => metadata.name));
  return nodes.planRelease((await nodes.open()).map((view) => view.node).filter((name) => selected.has(name)));
}

/** A node that has been put on hold since its preview is not in the plan, and so is left alone. */
async function carryOut(
  { nodes }: Context,
  plan: ReleasePlan,
  reason: string,
  previewed: Seen[] = plan.seen,
): Promise<z.output<typeof released>> {
  const releasable = new Set(plan.nodes.map((view) => view.node));
  const chosen = previewed.filter(({ node }) => releasable.delete(node));
  await nodes.release(chosen, reason);
  return { released: chosen.map(({ node }) => node), skipped: plan.skipped };
}

function outlookOf({ nodes, skipped, seen }: ReleasePlan): Omit<Preview<{ seen: Seen[] }>, 'role'> {
  const faults = seen.reduce((sum, one) => sum + one.faults.length, 0);
  const effects = [
    `This dismisses ${plural(faults, 'fault')} and returns ${plural(nodes.length, 'node')} to service, unverified.`,
    'A repair that is under way ends first. A fault that is reported after this preview still counts.',
  ];
  return { effects: nodes.length > 0 ? effects : ['No node is released.'], nodes, skipped, confirm: { seen } };
}

export const releaseOperations = { release, previewRelease, releaseMany, previewReleaseMany };
