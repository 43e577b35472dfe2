import { z } from 'zod';
import { INCIDENT_STATES } from '../../core/incidents/incident.js';
import { reportsOf } from '../../core/incidents/reports.js';
import { incidentView, type IncidentView } from '../../core/incidents/view.js';
import { listSome, plural } from '../../core/text.js';
import type { Context } from '../context.js';
import { OperationError } from '../errors.js';
import type { ReleasePlan } from '../nodes.js';
import { fields, flag, node, reason, text } from './fields.js';
import { operation } from './operation.js';
import { previewOf } from './preview.js';
import { carryOut, outlookOf, released, seen } from './release.js';
import { time } from './views.js';

const name = text.describe("The incident's name.");

const incidentSchema = z
  .object({
    ...{ name: z.string(), rule: z.string(), topologyKey: z.string(), group: z.string() },
    ...{ state: z.enum(INCIDENT_STATES), openedAt: time, since: time },
    summary: z.string(),
    remedy: z.string().optional(),
    causes: z.array(z.string()).describe('The nodes that are taken to be at fault.'),
    members: z.array(z.object({ node: z.string(), fault: z.string(), since: time, cleared: z.boolean() })),
  })
  .meta({ id: 'Incident' });

const listIncidents = operation({
  summary: 'List the open incidents, by name.',
  method: 'GET',
  path: '/incidents',
  role: 'viewer',
  input: fields({ all: flag.describe("Also each rack's latest, if that has closed.") }),
  output: z.object({ items: z.array(incidentSchema) }),
  run: async ({ store }, { all }) => ({ items: (await store.incidents.list(all ? 'all' : 'open')).map(incidentView) }),
});

const getIncident = operation({
  summary: 'Show one incident.',
  method: 'GET',
  path: '/incidents/{name}',
  role: 'viewer',
  input: fields({ name }),
  output: incidentSchema,
  run: (context, { name }) => named(context, name),
});

const releaseIncident = operation({
  summary: "Release an incident's nodes, but for those with another fault or a hold.",
  method: 'POST',
  path: '/incidents/{name}/release',
  role: 'operator',
  action: 'incident release',
  input: fields({ name, reason, seen }),
  output: released,
  nodesOf: (result) => result.released,
  run: async (context, { name, ...input }) => carryOut(context, await planRelease(context, name), input),
});

const previewReleaseIncident = previewOf(releaseIncident, async (context, { name }) =>
  outlookOf(await planRelease(context, name)),
);

const retryIncident = operation({
  summary: "Let an incident's nodes go on to their own repairs.",
  method: 'POST',
  path: '/incidents/{name}/retry',
  role: 'admin',
  action: 'incident retry',
  input: fields({ name, reason, nodes: z.array(node).optional().describe('From the `confirm` of a preview.') }),
  output: z.object({ retried: z.array(z.string()) }),
  nodesOf: ({ retried }) => retried,
  async run(context, { name, reason, nodes: previewed }) {
    const retried = (await standing(context, name)).filter((member) => previewed?.includes(member) ?? true);
    for (const member of retried) await context.nodes.letGo(member, name, reason);
    return { retried };
  },
});

const previewRetryIncident = previewOf(retryIncident, async (context, { name }) => {
  const names = await standing(context, name);
  return {
    effects: [`This drains and repairs ${plural(names.length, 'node')} (${listSome(names, 10)}), within the limits.`],
    nodes: await Promise.all(names.map((member) => context.nodes.status(member))),
    confirm: { nodes: names },
  };
});

async function named({ store }: Context, name: string): Promise<IncidentView> {
  const incident = (await store.incidents.list('all')).find((one) => one.name === name);
  if (incident) return incidentView(incident);
  throw new OperationError('not-found', `there is no incident ${name}; lazaret incident status lists them`);
}

async function standing(context: Context, name: string): Promise<string[]> {
  const { state, members } = await named(context, name);
  if (state === 'closed') throw new OperationError('conflict', `the incident ${name} has closed`);
  return members.flatMap((member) => (member.cleared ? [] : member.node));
}

async function planRelease(context: Context, name: string): Promise<ReleasePlan> {
  const members = await standing(context, name);
  const others = new Set(
    reportsOf(await context.store.incidents.reporters()).flatMap((one) => (one.hasOtherFaults ? one.node : [])),
  );
  const plan = await context.nodes.planRelease(members.filter((member) => !others.has(member)));
  const left = members.filter((member) => others.has(member));
  return {
    ...plan,
    skipped: [...plan.skipped, ...left.map((one) => ({ node: one, why: `${one} has another fault too` }))],
  };
}

export const incidentOperations = {
  ...{ listIncidents, getIncident },
  ...{ releaseIncident, previewReleaseIncident, retryIncident, previewRetryIncident },
};
