import type { Node } from '../../core/kubernetes.js';
import type { Policy } from '../../core/policy.js';
import { laddersOn } from '../../core/repair/pools.js';
import { nodeName, signedCommand, text, UsageError, type CommonOptions } from '../command.js';
import { readNode, withLazaret } from '../connections.js';
import { print } from '../output.js';

export default signedCommand(
  'repair',
  'Take a node through quarantine, drain and repair on request.',
  'repair gpu-2 --action reboot --reason "new firmware"',
)
  .argument('<node>', 'the node', nodeName)
  .requiredOption('--action <name>', 'an action or a ladder of the config', text)
  .requiredOption('--reason <text>', 'why, for the history', text)
  .action((node: string, options: CommonOptions & { action: string; reason: string }) =>
    withLazaret(options, async ({ nodes }, config) => {
      checkAction(options.action, config, await readNode(config, node));
      await nodes.repair(node, options.action, options.reason);
      print(options, await nodes.status(node), [`Requested. To follow it: lazaret status ${node} --watch`]);
    }),
  );

function checkAction(action: string, { remediation }: Policy, node: Node | undefined): void {
  const { enabled, actions } = remediation;
  const ladders = laddersOn(node, remediation);
  if (!enabled) throw new UsageError('repairs are switched off (remediation.enabled)');
  const known = [...Object.keys(actions), ...Object.keys(ladders).filter((name) => ladders[name]?.length)];
  if (!known.includes(action)) throw new UsageError(`there is no action ${action}; use one of ${known.join(', ')}`);
}
