/** What a page that stays open asks for again and again. Its cost must not grow with a storm, or with its viewers. */
import { z } from 'zod';
import type { Config } from '../../config/schema.js';
import { mapOf } from '../../core/fleet-map.js';
import { isLabelKey } from '../../core/selector.js';
import type { Store } from '../../platform/store/store.js';
import type { Glance } from '../glances.js';
import { fields, flag, text } from './fields.js';
import { operation } from './operation.js';
import { nodeView, phase, time } from './views.js';

async function glancesAt(store: Store): Promise<Glance[]> {
  const { recentGlances } = await import('../glances.js');
  return recentGlances(store);
}

async function workflowsUrlOf(config: Config | undefined): Promise<string | undefined> {
  if (!config?.api.temporalUi) return undefined;
  const { temporalTarget } = await import('../../config/temporal.js');
  const namespace = encodeURIComponent(temporalTarget(config).namespace);
  return `${config.api.temporalUi.replace(/\/+$/, '')}/namespaces/${namespace}/workflows`;
}

const getOverview = operation({
  summary: 'Show the phase of every open node, and nothing more of it. In a storm it may be a few seconds old.',
  method: 'GET',
  path: '/overview',
  role: 'viewer',
  input: fields({}),
  output: z.object({
    dryRun: z.boolean(),
    workflowsUrl: z.string().optional().describe('The list of workflows in the Temporal UI, if api.temporalUi is set.'),
    open: z.array(z.object({ node: z.string(), phase, since: time, stuck: z.boolean() })),
  }),
  run: async ({ store, config }) => ({
    dryRun: config?.dryRun ?? false,
    workflowsUrl: await workflowsUrlOf(config),
    open: await glancesAt(store),
  }),
});

const findOpenNodes = operation({
  summary: 'Show the open nodes that are most in need: those that are stuck, then those that have waited longest.',
  method: 'GET',
  path: '/overview/nodes',
  role: 'viewer',
  input: fields({
    stuck: flag.describe('Only nodes that need a person, or whose step keeps failing.'),
    phase: phase.optional(),
    match: text.optional().describe('A part of the name.'),
    limit: z.int().min(1).max(500).default(100),
  }),
  output: z.object({ total: z.int().describe('How many fit, shown or not.'), items: z.array(nodeView) }),
  async run({ store, nodes }, { stuck, phase, match = '', limit }) {
    const fits = (one: Pick<Glance, 'node' | 'stuck'> & { phase: string }): boolean =>
      (one.stuck || !stuck) && one.phase === (phase ?? one.phase) && one.node.includes(match.toLowerCase());
    const fitting = (await glancesAt(store)).filter(fits);
    const views = await Promise.all(fitting.slice(0, limit).map(({ node }) => nodes.status(node)));
    const items = views.filter((view) => view.phase !== 'healthy' && fits(view));
    return { total: fitting.length - (views.length - items.length), items };
  },
});

const getFleetMap = operation({
  summary: 'List all nodes of the cluster, by rack or zone.',
  method: 'GET',
  path: '/overview/map',
  role: 'viewer',
  input: fields({ by: text.refine(isLabelKey, 'must be the key of a label').optional() }),
  output: z.object({
    by: z.string().optional().describe('The label that the groups are made by.'),
    labels: z.array(z.string()).describe('Those that make a useful map, best first.'),
    groups: z.array(z.object({ name: z.string(), nodes: z.array(z.string()) })),
    notReady: z.array(z.string()),
  }),
  async run({ cluster, config }, { by }) {
    const configured = config
      ? [...config.incidents, ...config.budgets].flatMap(({ topologyKey }) => topologyKey ?? [])
      : [];
    return mapOf(await cluster.all(), configured, by);
  },
});

export const overviewOperations = { getOverview, findOpenNodes, getFleetMap };
