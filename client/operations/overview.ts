/** What a page that stays open asks for again and again. Its cost must not grow with a storm, or with its viewers. */
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { temporalTarget } from '../../config/temporal.js';
import type { Config } from '../../config/schema.js';
import { mapOf } from '../../core/fleet-map.js';
import type { Phase } from '../../core/phases.js';
import { isLabelKey } from '../../core/selector.js';
import { isStuck } from '../../core/status.js';
import { compareText } from '../../core/text.js';
import { shownStatus } from '../../core/view.js';
import { openNodes } from '../../platform/store/open-nodes.js';
import type { Store } from '../../platform/store/store.js';
import { fields, flag, text } from './fields.js';
import { operation } from './operation.js';
import { nodeView, phase, time } from './views.js';

export interface Glance {
  node: string;
  phase: Phase;
  since: string;
  stuck: boolean;
}

/** One reading serves all callers for so many times as long as it took. A quiet fleet's is thus always new. */
const REST_FACTOR = 10;
const LONGEST_REST_MS = 5000;

const glances = new LRUCache<Store, Glance[]>({
  max: 4,
  ttl: LONGEST_REST_MS,
  async fetchMethod(store, _earlier, { options }) {
    const startedAt = Date.now();
    const open = await glanceAt(store);
    options.ttl = Math.max(1, Math.min(REST_FACTOR * (Date.now() - startedAt), LONGEST_REST_MS));
    return open;
  },
});

/** Those that need a person come first, then those that have waited longest. */
async function glanceAt({ ledgers }: Store): Promise<Glance[]> {
  const now = Date.now();
  const open = (await openNodes(ledgers)).flatMap((ledger): Glance[] => {
    const status = shownStatus(ledger, now);
    if (!status) return [];
    const since = new Date(status.since).toISOString();
    return [{ node: ledger.node, phase: status.phase, since, stuck: isStuck(status, ledger.problem, now) }];
  });
  return open.sort((a, b) => Number(b.stuck) - Number(a.stuck) || compareText(a.since + a.node, b.since + b.node));
}

function workflowsUrlOf(config: Config | undefined): string | undefined {
  if (!config?.api.temporalUi) return undefined;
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
    workflowsUrl: workflowsUrlOf(config),
    open: await glances.forceFetch(store),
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
    const fitting = (await glances.forceFetch(store)).filter(fits);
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
