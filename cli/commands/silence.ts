import { describeSilence } from '../../core/controls.js';
import { timeText } from '../../core/duration.js';
import {
  operatorCommand,
  duration,
  group,
  selector,
  orderCommand,
  text,
  UsageError,
  type OperatorOptions,
} from '../command.js';
import { withOperations } from '../operations.js';
import { heading, print } from '../output.js';

interface AddOptions extends OperatorOptions {
  agent?: string;
  check?: string;
  selector?: string;
  for: number;
  reason?: string;
}

const EXAMPLE = 'silence add --agent gpu-health-monitor --for 2h --reason "bad release"';

const add = orderCommand('add', 'Stop faults from counting. Nodes held only for them are released.', EXAMPLE)
  .option('--agent <agent>', 'faults from this monitor', text)
  .option('--check <check>', 'faults of this check', text)
  .option('-l, --selector <selector>', 'faults on nodes with these labels', selector)
  .requiredOption('--for <duration>', 'how long, as in 2h', duration)
  .option('--reason <text>', 'why, for the history', text)
  .action((options: AddOptions) => {
    const { agent, check, selector, reason } = options;
    if (!agent && !check && !selector) throw new UsageError('give --agent, --check or --selector');
    return withOperations(options, async (operations) => {
      const terms = { agent, check, selector, reason, duration: options.for };
      const { silence, coversNothing: nothing, matchesNothing } = await operations.silence(terms);
      print(options, silence, [
        nothing
          ? 'The silence is stored, but silences nothing yet.'
          : `Silenced ${describeSilence(silence)} until ${timeText(silence.until)}.`,
        ...(matchesNothing ? [matchesNothing] : []),
        `To end it sooner: lazaret silence remove ${silence.id}`,
      ]);
      if (nothing) throw new Error(nothing);
    });
  });

const list = operatorCommand('list', 'Show the silences that are on.', 'silence list').action(
  (options: OperatorOptions) =>
    withOperations(options, async ({ listSilences }) => {
      const { items: silences } = await listSilences();
      const rows = silences.map((one) => [one.id, describeSilence(one), timeText(one.until), one.by, one.reason]);
      const table = [heading('ID', 'SILENCES', 'UNTIL', 'BY', 'REASON'), ...rows];
      print(options, silences, rows.length > 0 ? table : ['No silence is on.']);
    }),
);

const remove = orderCommand(
  'remove',
  'End a silence. Faults that are still active count again.',
  'silence remove 3fa81c07',
)
  .argument('<id>', 'as silence list shows it', text)
  .option('--reason <text>', 'why, for the history', text)
  .action((id: string, options: OperatorOptions & { reason?: string }) =>
    withOperations(options, async ({ unsilence }) => {
      await unsilence({ id, reason: options.reason });
      print(options, { removed: id }, [`The silence ${id} has ended.`]);
    }),
  );

export default group('silence', 'Stop faults from counting for a while.', EXAMPLE, add, list, remove);
