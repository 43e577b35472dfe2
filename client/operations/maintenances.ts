import { z } from 'zod';
import { MAINTENANCE_STATES, MAX_NODES, MAX_PARALLEL, MEMBER_STATES } from '../../core/maintenance/maintenance.js';
import type { MaintenanceView } from '../../core/maintenance/view.js';
import type { Role } from '../../core/roles.js';
import type { Context } from '../context.js';
import type { Surroundings } from '../maintenance-plan.js';
import { OperationError } from '../errors.js';
import { fields, futureTime, node, reason, selector, text } from './fields.js';
import { operation, type Operation } from './operation.js';
import { nodePhase, time, workloadView } from './views.js';

const name = text.describe("The maintenance's name.");

const summary = z.object({
  name: z.string(),
  state: z.enum(MAINTENANCE_STATES),
  since: time,
  action: z.string(),
  reason: z.string(),
  by: z.string(),
  selector: z.string().optional(),
  maxParallel: z.int(),
  maxFailures: z.int(),
  notBefore: time.optional(),
  deadline: time.optional(),
  counts: z.record(z.enum([...MEMBER_STATES, 'total']), z.int()),
  waitingFor: z.string(),
  remedy: z.string().optional(),
  needsPerson: z.boolean().describe('Whether it has halted, or may miss its deadline.'),
});

const member = z.object({
  node: z.string(),
  state: z.enum(MEMBER_STATES),
  phase: nodePhase.optional(),
  why: z.string().optional(),
});

const maintenanceView = summary.extend({ nodes: z.array(member) }).meta({ id: 'Maintenance' });

const terms = {
  name: text.regex(/^[a-z0-9]([\w.-]{0,61}[a-z0-9])?$/i, 'must be up to 63 letters, digits, dots and dashes'),
  nodes: z.array(node).max(MAX_NODES).optional().describe('With a selector too, it must select each.'),
  selector: selector.optional(),
  action: text.describe('An action or a ladder of the config.'),
  maxParallel: z.int().min(1).max(MAX_PARALLEL).default(1).describe('How many nodes go at a time, after the first.'),
  maxFailures: z.int().min(0).default(0).describe('So many nodes may fail. One more halts the rest.'),
  notBefore: futureTime.optional(),
  deadline: futureTime.optional(),
};

const listMaintenances = operation({
  summary: 'List the maintenances, newest first.',
  method: 'GET',
  path: '/maintenances',
  role: 'viewer',
  input: fields({}),
  output: z.object({ items: z.array(summary) }),
  run: async ({ maintenances }) => ({ items: await maintenances.list() }),
});

const getMaintenance = operation({
  summary: 'Show one maintenance, with each of its nodes.',
  method: 'GET',
  path: '/maintenances/{name}',
  role: 'viewer',
  input: fields({ name }),
  output: maintenanceView,
  run: ({ maintenances }, { name }) => maintenances.status(name),
});

const startMaintenance = operation({
  summary: 'Run an action over many nodes, a few at a time.',
  method: 'POST',
  path: '/maintenances',
  role: 'admin',
  action: 'maintenance start',
  input: fields({ ...terms, reason }),
  output: maintenanceView,
  nodesOf: ({ nodes }) => nodes.map(({ node }) => node),
  run: async (context, request) => context.maintenances.start(request, await surroundingsOf(context)),
});

const previewMaintenance = operation({
  summary: 'Show the order of the nodes, the jobs on them and what is in the way, and start nothing.',
  method: 'POST',
  path: '/maintenances/preview',
  role: 'viewer',
  input: fields({ ...terms, reason: reason.optional() }),
  output: summary.pick({ name: true, action: true, maxParallel: true, maxFailures: true }).extend({
    rungs: z.array(z.string()).describe('The actions that it may come to.'),
    startsAt: time,
    nodes: z.array(z.object({ node: z.string(), pods: z.int(), obstacle: z.string().optional() })),
    workloads: z.array(
      workloadView.extend({
        nodes: z.int(),
        eviction: z.enum(['free', 'costly', 'unknown']),
        why: z.string().optional(),
      }),
    ),
    warnings: z.array(z.string()),
    confirm: z
      .object({ nodes: z.array(z.string()) })
      .describe('Add it to the order, which then takes only these nodes.'),
  }),
  async run(context, request) {
    const preview = await context.maintenances.preview({ reason: '', ...request }, await surroundingsOf(context));
    return { ...preview, confirm: { nodes: preview.nodes.map(({ node }) => node) } };
  },
});

const orderInput = fields({ name, reason: reason.optional() });

function order(
  verb: 'pause' | 'resume' | 'cancel',
  role: Role,
  summary: string,
): Operation<typeof orderInput, MaintenanceView> {
  return operation({
    summary,
    method: 'POST',
    path: `/maintenances/{name}/${verb}`,
    role,
    action: `maintenance ${verb}`,
    input: orderInput,
    output: maintenanceView,
    run: ({ maintenances }, { name, reason }) => maintenances[verb](name, reason),
  });
}

async function surroundingsOf({ cluster, config }: Context): Promise<Surroundings> {
  if (config) return { kube: await cluster.kube(), policy: config };
  throw new OperationError('invalid', 'this needs the config and the cluster; use connectApi()');
}

export const maintenanceOperations = {
  ...{ listMaintenances, getMaintenance, startMaintenance, previewMaintenance },
  pauseMaintenance: order('pause', 'operator', 'Begin no further node. Those that are cordoned go on.'),
  resumeMaintenance: order('resume', 'admin', 'End a pause or a halt, or take up the nodes that were skipped.'),
  cancelMaintenance: order('cancel', 'operator', 'End a maintenance and its drains. Repairs that have begun go on.'),
};
