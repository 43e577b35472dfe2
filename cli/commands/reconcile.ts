import { describeSilence, type Restore } from '../../core/controls.js';
import { timeText } from '../../core/duration.js';
import { describeRestore } from '../../core/reasons/restores.js';
import { listSome } from '../../core/text.js';
import type { Reconciler, Report } from '../../tools/reconcile/index.js';
import { signedCommand, text, UsageError, type CommonOptions } from '../command.js';
import { configFor, operatorName, withKube } from '../connections.js';
import { heading, print, type Line } from '../output.js';
import { confirm } from '../terminal.js';

interface Options extends CommonOptions {
  reason: string;
  preview?: boolean;
  yes?: boolean;
}

const LOST_FOR_GOOD = 'Holds and health events from after the copy are lost. Set the holds again before you go on.';

export default signedCommand(
  'reconcile',
  'After MongoDB was restored or lost: show where it disagrees with the cluster, mend that, and go on.',
  'reconcile --config lazaret.yaml --preview',
  'reconcile --config lazaret.yaml --reason "restored the backup of last night" --yes',
)
  .option('--preview', 'only show what would happen')
  .option('--reason <text>', 'why, for the history', text, 'no reason given')
  .option('-y, --yes', 'do not ask')
  .action(async (options: Options) => {
    if (options.preview && options.yes) throw new UsageError('give --preview or --yes, not both');
    const config = await configFor(options);
    const [{ Reconciler }, { Store }] = await Promise.all([
      import('../../tools/reconcile/index.js'),
      import('../../platform/store/store.js'),
    ]);
    await withKube(config, async (kube) => {
      const store = await Store.open(config.mongodb);
      await reconcile(new Reconciler(store, kube, config), options).finally(() => store.close());
    });
  });

async function reconcile(reconciler: Reconciler, options: Options): Promise<void> {
  const restore = await reconciler.pending();
  if (!restore) return print(options, { state: 'in-step' }, ['The database is in step with the cluster.']);
  const { copiedAt, lostUntil } = restore;
  const times = { copiedAt: copiedAt === undefined ? undefined : timeText(copiedAt), lostUntil: timeText(lostUntil) };

  if (!options.yes) {
    const planned = await reconciler.preview(restore);
    const lines = [...describe(restore, planned, 'WOULD BE'), LOST_FOR_GOOD];
    if (options.preview) return print(options, { state: 'restored', ...times, ...planned }, lines);
    await confirm(lines, 'Reconcile, and go on?');
  }
  const report = await reconciler.apply({ by: operatorName(options), at: Date.now(), reason: options.reason });
  print(options, { state: 'reconciled', ...times, ...report }, [
    ...describe(restore, report, 'RESULT'),
    'Lazaret goes on. lazaret status --stuck lists the nodes that wait for you.',
  ]);
}

function describe(restore: Restore, { nodes, disrupting, putBack }: Report, title: string): Line[] {
  const { trip, pauses, silences } = putBack;
  const table = [heading('NODE', title, 'WHY'), ...nodes.map(({ node, result, why }) => [node, result, why])];
  return [
    `Restored: ${describeRestore(restore)}.`,
    '',
    ...(nodes.length > 0 ? table : ['No node disagrees with it.']),
    '',
    ...(disrupting.length > 0 ? [['Counted as disrupted:', listSome(disrupting, 10)]] : []),
    ...(trip ? [['Tripped again:', `${trip.by}: ${trip.reason}`]] : []),
    ...pauses.map(({ name, by, reason }) => ['Paused again:', `${name}, by ${by}: ${reason}`]),
    ...silences.map((one) => ['Silenced again:', `${describeSilence(one)} until ${timeText(one.until)}`]),
  ];
}
