import { z } from 'zod';
import type { FaultFilter } from '../../core/controls.js';
import { listSome, plural } from '../../core/text.js';
import type { Context } from '../context.js';
import { OperationError } from '../errors.js';
import type { ReleasePlan, Seen } from '../nodes.js';
import { fields, node, reason, selector, text } from './fields.js';
import { knownNode } from './nodes.js';
import { operation } from './operation.js';
import { previewOf, type Preview } from './preview.js';
import { skipped } from './views.js';

export const seen = z
  .array(fields({ node, faults: z.array(fields({ id: z.string(), lastSeen: z.iso.datetime({ precision: 9 }) })) }))
  .optional()
  .describe('From the `confirm` of a preview. Only these nodes are released, and only these reports dismissed.');

const filter = {
  agent: text.optional().describe("Only this monitor's faults. The others stay."),
  check: text.optional().describe("Only this check's faults."),
};

export const released = z.object({ released: z.array(z.string()), skipped });

const release = operation({
  summary: "Dismiss a node's faults and return it to service.",
  method: 'POST',
  path: '/nodes/{node}/release',
  role: 'operator',
  input: fields({ node, ...filter, reason, seen }),
  output: released,
  async run(context, { node, ...input }) {
    await knownNode(context, node);
    const plan = await context.nodes.planRelease([node], filterIn(input));
    if (plan.skipped[0]) throw new OperationError('conflict', plan.skipped[0].why);
    return carryOut(context, plan, input);
  },
});

const previewRelease = previewOf(release, async (context, { node, ...input }) => {
  await knownNode(context, node);
  return outlookOf(await context.nodes.planRelease([node], filterIn(input)));
});

const releaseMany = operation({
  summary: 'Release the named nodes, or all that have some labels or some kind of fault.',
  method: 'POST',
  path: '/release',
  role: 'operator',
  action: 'release',
  input: fields({ nodes: z.array(node).optional(), selector: selector.optional(), ...filter, reason, seen }),
  output: released,
  nodesOf: (result) => result.released,
  run: async (context, input) => carryOut(context, await planMany(context, input), input),
});

const previewReleaseMany = previewOf(releaseMany, async (context, input) => outlookOf(await planMany(context, input)));

function filterIn({ agent, check }: FaultFilter): FaultFilter | undefined {
  return (agent ?? check) ? { agent, check } : undefined;
}

/** A monitor or a check is looked for on every node, since a silenced node is not open. */
async function planMany(
  { nodes, cluster }: Context,
  { nodes: names, selector, ...input }: FaultFilter & { nodes?: string[]; selector?: string },
): Promise<ReleasePlan> {
  const only = filterIn(input);
  if (names && !selector) return nodes.planRelease([...new Set(names)], only);
  if (names || !(selector ?? only))
    throw new OperationError('invalid', 'give either nodes, or a selector, an agent or a check');
  const selected = selector && new Set((await cluster.selected(selector)).map(({ metadata }) => metadata.name));
  const found = (await (only ? nodes.withFaults([only]) : nodes.open())).map((view) => view.node);
  return nodes.planRelease(selected ? found.filter((name) => selected.has(name)) : found, only);
}

/** A node that has been put on hold since its preview is not in the plan, and so is left alone. */
export async function carryOut(
  { nodes }: Context,
  plan: ReleasePlan,
  { reason, seen: previewed = plan.seen, ...input }: FaultFilter & { reason: string; seen?: Seen[] },
): Promise<z.output<typeof released>> {
  const releasable = new Set(plan.nodes.map((view) => view.node));
  const chosen = previewed.filter(({ node }) => releasable.delete(node));
  await nodes.release(chosen, reason, filterIn(input));
  return { released: chosen.map(({ node }) => node), skipped: plan.skipped };
}

export function outlookOf({
  nodes,
  skipped,
  seen,
  repeatOffenders,
}: ReleasePlan): Omit<Preview<{ seen: Seen[] }>, 'role'> {
  const faults = seen.reduce((sum, one) => sum + one.faults.length, 0);
  const staying = nodes.reduce((sum, one) => sum + one.faults.length, 0) - faults;
  const how = repeatOffenders.length < nodes.length ? ', unverified' : '';
  const effects = [
    staying > 0
      ? `This dismisses ${plural(faults, 'fault')} on ${plural(nodes.length, 'node')}, and leaves ${staying}. A node with none left returns to service${how}.`
      : `This dismisses ${plural(faults, 'fault')} and returns ${plural(nodes.length, 'node')} to service${how}.`,
    ...(repeatOffenders.length > 0 ? [`A repeat offender is verified first: ${listSome(repeatOffenders, 10)}.`] : []),
    'A repair that is under way ends first. A fault that is reported after this preview still counts.',
  ];
  return { effects: nodes.length > 0 ? effects : ['No node is released.'], nodes, skipped, confirm: { seen } };
}

export const releaseOperations = { release, previewRelease, releaseMany, previewReleaseMany };
