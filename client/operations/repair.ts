import { OperationError } from '../errors.js';
import { fields, flag, node, reason, text } from './fields.js';
import { orderNode } from './nodes.js';
import { operation } from './operation.js';
import { nodeView } from './views.js';

const repair = operation({
  summary: 'Take a node through quarantine, drain and repair.',
  method: 'POST',
  path: '/nodes/{node}/repair',
  role: 'admin',
  input: fields({
    node,
    action: text.describe('An action or a ladder of the config.'),
    now: flag.describe('Withdraw the repair that is under way for this one.'),
    reason,
  }),
  output: nodeView,
  async run({ nodes, cluster, config }, { node, action, now, reason }) {
    const { refusalOfAction } = await import('../../core/repair/ladder.js');
    const refusal = config && refusalOfAction(action, config, await cluster.node(node));
    if (refusal) throw new OperationError('invalid', refusal);
    await nodes.repair(node, action, reason, { now });
    return nodes.status(node);
  },
});

const cancelRepair = operation({
  summary: 'Take back a repair that was asked for. One that has begun is followed to its end.',
  method: 'POST',
  path: '/nodes/{node}/cancel-repair',
  role: 'operator',
  action: 'repair cancel',
  input: fields({ node, reason: reason.optional() }),
  output: nodeView,
  run: (context, { node, reason }) => orderNode(context, node, () => context.nodes.cancelRepair(node, reason)),
});

export const repairOperations = { repair, cancelRepair };
