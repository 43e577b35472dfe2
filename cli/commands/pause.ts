import { resumeCommand } from '../../core/reasons/remedies.js';
import { selector, signedCommand, text, type CommonOptions } from '../command.js';
import { withLazaret } from '../connections.js';
import { print } from '../output.js';
import { selectsNothing } from '../targets.js';

export default signedCommand(
  'pause',
  'Stop evictions, deletions and repair requests. Quarantines and releases go on.',
  'pause incident-42 --reason "a monitor may be wrong"',
)
  .argument('<name>', 'a name to resume it by', text)
  .requiredOption('--reason <text>', 'why, for the history', text)
  .option('-l, --selector <selector>', 'only nodes with these labels', selector)
  .action((name: string, options: CommonOptions & { reason: string; selector?: string }) =>
    withLazaret(options, async ({ fleet }, config) => {
      const pause = await fleet.pause(name, options.reason, options.selector);
      const nothing = await selectsNothing(config, options.selector);
      const said = nothing ? 'The pause is stored, but stops nothing yet. To end it' : 'Paused. To go on';
      print(options, pause, [`${said}: ${resumeCommand(name)}`]);
      if (nothing) throw new Error(nothing);
    }),
  );
