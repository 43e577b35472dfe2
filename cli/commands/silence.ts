import type { NodeView } from '../../client/index.js';
import { describeSilence } from '../../core/controls.js';
import { timeText } from '../../core/duration.js';
import { listSome } from '../../core/text.js';
import { command, duration, group, selector, signedCommand, text, UsageError, type CommonOptions } from '../command.js';
import { withLazaret } from '../connections.js';
import { heading, print } from '../output.js';
import { selectsNothing } from '../targets.js';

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
    return withLazaret(options, async ({ fleet, nodes }, config) => {
      const open = await nodes.open();
      const silence = await fleet.silence({ agent, check, selector, reason, duration: options.for });
      const nothing = await selectsNothing(config, selector);
      print(options, silence, [
        nothing
          ? 'The silence is stored, but silences nothing yet.'
          : `Silenced ${describeSilence(silence)} until ${timeText(silence.until)}.`,
        ...warnOfNoMatch(options, open),
        `To end it sooner: lazaret silence remove ${silence.id}`,
      ]);
      if (nothing) throw new Error(nothing);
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
  .option('--reason <text>', 'why, for the history', text)
  .action((id: string, options: CommonOptions & { reason?: string }) =>
    withLazaret(options, async ({ fleet }) => {
      await fleet.unsilence(id, options.reason);
      print(options, { removed: id }, [`The silence ${id} has ended.`]);
    }),
  );

export default group('silence', 'Stop faults from counting for a while.', EXAMPLE, add, list, remove);

/** A misspelt name would silence nothing, in the middle of an incident. */
function warnOfNoMatch({ agent, check }: AddOptions, open: NodeView[]): string[] {
  const faults = open.flatMap((view) => view.faults);
  const matches = faults.some(
    (one) => (agent ?? one.agent) === one.agent && (check ?? one.checkName) === one.checkName,
  );
  if (matches || faults.length === 0) return [];
  const known = new Set(faults.map((one) => `agent ${one.agent}, check ${one.checkName}`));
  return [`No open node has such a fault. They have: ${listSome([...known].sort(), 5, '; ')}.`];
}
