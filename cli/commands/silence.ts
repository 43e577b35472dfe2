import { describeSilence } from '../../core/controls.js';
import { timeText } from '../../core/status.js';
import { command, duration, group, selector, signedCommand, text, UsageError, type CommonOptions } from '../command.js';
import { withLazaret } from '../connections.js';
import { heading, print } from '../output.js';

interface AddOptions extends CommonOptions {
  agent?: string;
  check?: string;
  selector?: string;
  for: number;
  reason?: string;
}

const EXAMPLE = 'silence add --agent gpu-health-monitor --for 2h --reason "bad release"';

const add = signedCommand('add', 'Stop faults from counting. Nodes held only for them are released.', EXAMPLE)
  .option('--agent <agent>', 'faults from this monitor', text)
  .option('--check <check>', 'faults of this check', text)
  .option('-l, --selector <selector>', 'faults on nodes with these labels', selector)
  .requiredOption('--for <duration>', 'how long, as in 2h', duration)
  .option('--reason <text>', 'why, for the history', text)
  .action((options: AddOptions) => {
    const { agent, check, selector, reason } = options;
    if (!agent && !check && !selector) throw new UsageError('give --agent, --check or --selector');
    return withLazaret(options, async ({ fleet }) => {
      const silence = await fleet.silence({ agent, check, selector, reason, duration: options.for });
      print(options, silence, [
        `Silenced ${describeSilence(silence)} until ${timeText(silence.until)}.`,
        `To end it sooner: lazaret silence remove ${silence.id}`,
      ]);
    });
  });

const list = command('list', 'Show the silences that are on.', 'silence list').action((options: CommonOptions) =>
  withLazaret(options, async ({ fleet }) => {
    const silences = await fleet.silences();
    const rows = silences.map((one) => [one.id, describeSilence(one), timeText(one.until), one.by, one.reason]);
    const table = [heading('ID', 'SILENCES', 'UNTIL', 'BY', 'REASON'), ...rows];
    print(options, silences, rows.length > 0 ? table : ['No silence is on.']);
  }),
);

const remove = signedCommand(
  'remove',
  'End a silence. Faults that are still active count again.',
  'silence remove 3fa81c07',
)
  .argument('<id>', 'as silence list shows it', text)
  .action((id: string, options: CommonOptions) =>
    withLazaret(options, async ({ fleet }) => {
      await fleet.unsilence(id);
      print(options, { removed: id }, [`The silence ${id} has ended.`]);
    }),
  );

export default group('silence', 'Stop faults from counting for a while.', EXAMPLE, add, list, remove);
