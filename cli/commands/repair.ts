import { nodeName, orderCommand, text, UsageError, type OperatorOptions } from '../command.js';
import { withOperations } from '../operations.js';
import { print } from '../output.js';

interface Options extends OperatorOptions {
  action?: string;
  reason?: string;
  now?: boolean;
  cancel?: boolean;
}

export default orderCommand(
  'repair',
  'Take a node through quarantine, drain and repair on request. It stays in service until its turn.',
  'repair gpu-2 --action reboot --reason "new firmware"',
  'repair gpu-2 --action power-cycle --now --reason "the reboot hangs"',
  'repair gpu-2 --cancel',
)
  .argument('<node>', 'the node', nodeName)
  .option('--action <name>', 'an action or a ladder of the config', text)
  .option('--reason <text>', 'why, for the history', text)
  .option('--now', 'withdraw the repair that is under way for this one')
  .option('--cancel', 'take back the repair that was asked for')
  .action((node: string, options: Options) => (options.cancel ? takeBack(node, options) : ask(node, options)));

function ask(node: string, options: Options): Promise<void> {
  const { action, reason, now } = options;
  if (!action || !reason) throw new UsageError(`give ${action ? '--reason' : '--action'}, or --cancel`);
  return withOperations(options, async ({ repair }) => {
    const view = await repair({ node, action, reason, now });
    const isBehind = !now && view.phase === 'remediating';
    print(options, view, [
      `Requested. To follow it: lazaret status ${node} --watch`,
      ...(isBehind ? ['It waits for the repair that is under way. To withdraw that one, ask again with --now.'] : []),
    ]);
  });
}

function takeBack(node: string, options: Options): Promise<void> {
  if (options.action ?? options.now) throw new UsageError('--cancel takes neither --action nor --now');
  return withOperations(options, async ({ cancelRepair }) => {
    const view = await cancelRepair({ node, reason: options.reason });
    print(options, view, ['Taken back. A repair that has begun is still followed to its end.']);
  });
}
