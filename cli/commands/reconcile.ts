import type { Restored, RestoreView } from '../../client/operations/restores.js';
import { describeSilence } from '../../core/controls.js';
import { timeText } from '../../core/duration.js';
import { listSome } from '../../core/text.js';
import { orderCommand, text, UsageError, type OperatorOptions } from '../command.js';
import { withOperations } from '../operations.js';
import { heading, print, type Line } from '../output.js';
import { confirm } from '../terminal.js';

interface Options extends OperatorOptions {
  reason: string;
  preview?: boolean;
  yes?: boolean;
}

const LOST_FOR_GOOD = 'Holds and health events from after the copy are lost. Set the holds again before you go on.';

export default orderCommand(
  'reconcile',
  'After MongoDB was restored or lost: show where it disagrees with the cluster, mend that, and go on.',
  'reconcile --config lazaret.yaml --preview',
  'reconcile --config lazaret.yaml --reason "restored the backup of last night" --yes',
)
  .option('--preview', 'only show what would happen')
  .option('--reason <text>', 'why, for the history', text, 'no reason given')
  .option('-y, --yes', 'do not ask')
  .action((options: Options) => {
    if (options.preview && options.yes) throw new UsageError('give --preview or --yes, not both');
    return withOperations(options, async ({ getRestore, reconcile }) => {
      if (!options.yes) {
        const planned = await getRestore();
        if (options.preview || planned.state === 'in-step') return print(options, planned, linesOf(planned));
        await confirm(linesOf(planned), 'Reconcile, and go on?');
      }
      const result = await reconcile({ reason: options.reason });
      print(options, result, linesOf(result));
    });
  });

function linesOf(view: RestoreView): Line[] {
  if (view.state === 'in-step') return ['The database is in step with the cluster.'];
  return view.state === 'restored'
    ? [...describe(view, 'WOULD BE'), LOST_FOR_GOOD]
    : [...describe(view, 'RESULT'), 'Lazaret goes on. lazaret status --stuck lists the nodes that wait for you.'];
}

function describe({ summary, nodes, disrupting, putBack }: Restored, title: string): Line[] {
  const { trip, pauses, silences } = putBack;
  const table = [heading('NODE', title, 'WHY'), ...nodes.map(({ node, result, why }) => [node, result, why])];
  return [
    `Restored: ${summary}.`,
    '',
    ...(nodes.length > 0 ? table : ['No node disagrees with it.']),
    '',
    ...(disrupting.length > 0 ? [['Counted as disrupted:', listSome(disrupting, 10)]] : []),
    ...(trip ? [['Tripped again:', `${trip.by}: ${trip.reason}`]] : []),
    ...pauses.map(({ name, by, reason }) => ['Paused again:', `${name}, by ${by}: ${reason}`]),
    ...silences.map((one) => ['Silenced again:', `${describeSilence(one)} until ${timeText(one.until)}`]),
  ];
}
