import { nodeName, orderCommand, text, type OperatorOptions } from '../command.js';
import { withOperations } from '../operations.js';
import { print } from '../output.js';

export default orderCommand(
  'repair',
  'Take a node through quarantine, drain and repair on request.',
  'repair gpu-2 --action reboot --reason "new firmware"',
)
  .argument('<node>', 'the node', nodeName)
  .requiredOption('--action <name>', 'an action or a ladder of the config', text)
  .requiredOption('--reason <text>', 'why, for the history', text)
  .action((node: string, options: OperatorOptions & { action: string; reason: string }) =>
    withOperations(options, async ({ repair }) => {
      const view = await repair({ node, action: options.action, reason: options.reason });
      print(options, view, [`Requested. To follow it: lazaret status ${node} --watch`]);
    }),
  );
