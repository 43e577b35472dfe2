import type { Node } from '../../core/kubernetes.js';
import type { Policy } from '../../core/policy.js';
import { laddersOn } from '../../core/repair/pools.js';
import { OperationError } from '../errors.js';
import { fields, node, reason, text } from './fields.js';
import { operation } from './operation.js';
import { nodeView } from './views.js';

const repair = operation({
  summary: 'Take a node through quarantine, drain and repair.',
  method: 'POST',
  path: '/nodes/{node}/repair',
  role: 'admin',
  input: fields({ node, action: text.describe('An action or a ladder of the config.'), reason }),
  output: nodeView,
  async run({ nodes, cluster, config }, { node, action, reason }) {
    if (config) checkAction(action, config, await cluster.node(node));
    await nodes.repair(node, action, reason);
    return nodes.status(node);
  },
});

function checkAction(action: string, { remediation }: Policy, node: Node): void {
  const { enabled, actions } = remediation;
  const ladders = laddersOn(node, remediation);
  if (!enabled) throw new OperationError('invalid', 'repairs are switched off (remediation.enabled)');
  const known = [...Object.keys(actions), ...Object.keys(ladders).filter((name) => ladders[name]?.length)];
  if (known.includes(action)) return;
  throw new OperationError('invalid', `there is no action ${action}; use one of ${known.join(', ')}`);
}

export const repairOperations = { repair };
