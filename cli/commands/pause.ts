import { resumeCommand } from '../../core/reasons/remedies.js';
import { selector, orderCommand, text, type OperatorOptions } from '../command.js';
import { withOperations } from '../operations.js';
import { print } from '../output.js';

export default orderCommand(
  'pause',
  'Stop evictions, deletions and repair requests. Quarantines and releases go on.',
  'pause incident-42 --reason "a monitor may be wrong"',
)
  .argument('<name>', 'a name to resume it by', text)
  .requiredOption('--reason <text>', 'why, for the history', text)
  .option('-l, --selector <selector>', 'only nodes with these labels', selector)
  .action((name: string, options: OperatorOptions & { reason: string; selector?: string }) =>
    withOperations(options, async (operations) => {
      const { reason, selector } = options;
      const { pause, coversNothing: nothing } = await operations.pause({ name, reason, selector });
      const said = nothing ? 'The pause is stored, but stops nothing yet. To end it' : 'Paused. To go on';
      print(options, pause, [`${said}: ${resumeCommand(name)}`]);
      if (nothing) throw new Error(nothing);
    }),
  );
