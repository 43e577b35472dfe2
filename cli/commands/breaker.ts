import type { BreakerView, Operations } from '../../client/index.js';
import { describeSilence } from '../../core/controls.js';
import { timeText } from '../../core/duration.js';
import { GATES } from '../../core/limits/gates.js';
import { listSome } from '../../core/text.js';
import { operatorCommand, group, orderCommand, text, type OperatorOptions } from '../command.js';
import { withOperations } from '../operations.js';
import { heading, print, type Line } from '../output.js';

interface Options extends OperatorOptions {
  reason: string;
  dismissHeld?: boolean;
}

const status = operatorCommand(
  'status',
  'Show the state, the use of each limit, pauses and silences.',
  'breaker status',
).action((options: OperatorOptions) =>
  withOperations(options, async ({ getBreaker }) => show(await getBreaker(), options)),
);

const trip = orderCommand('trip', 'Stop all new quarantines, drains and repairs.', 'breaker trip --reason "power work"')
  .option('--reason <text>', 'why, for the history', text, 'no reason given')
  .action((options: Options) =>
    order(options, ({ trip }) => trip({ reason: options.reason }), 'The breaker was tripped already.'),
  );

const reset = orderCommand('reset', 'End a trip. Faults that are still active are then acted on.', 'breaker reset')
  .option('--dismiss-held', 'dismiss the faults of the nodes that still wait for quarantine')
  .option('--reason <text>', 'why, for the history', text, 'no reason given')
  .action((options: Options) =>
    order(
      options,
      ({ reset }) => reset({ reason: options.reason, dismissHeld: options.dismissHeld }),
      'There was no trip to reset.',
    ),
  );

export default group('breaker', 'Show, trip or reset the circuit breaker.', 'breaker status', status, trip, reset);

function order(
  options: Options,
  give: (operations: Operations) => ReturnType<Operations['trip']>,
  needless: string,
): Promise<void> {
  return withOperations(options, async (operations) => {
    const { changed, breaker } = await give(operations);
    if (!changed) console.error(needless);
    show(breaker, options);
  });
}

function show(view: BreakerView, options: OperatorOptions): void {
  print(options, view, describe(view));
}

function describe(view: BreakerView): Line[] {
  const { state, trip, problem, restored, permits, waiting, disrupting, usage, pauses, silences } = view;
  const holders = disrupting.map(({ node, replacedAt }) => (replacedAt ? `${node} (replaced at ${replacedAt})` : node));
  const limits = usage.map(({ name, group, bound, used, allowed }) => [name, group, bound, `${used} of ${allowed}`]);
  return [
    ['State:', { text: state, colour: trip ? 'red' : 'green' }],
    ...(trip ? [['Tripped:', `at ${trip.at} by ${trip.by}: ${trip.reason}`]] : []),
    ...(problem ? [['Problem:', problem]] : []),
    ...(restored ? [['Restored:', restored]] : []),
    ...GATES.map((gate) => [`Gate ${gate}:`, `${permits[gate]} permitted, ${waiting[gate]} waiting`]),
    ...(holders.length > 0 ? [['Disrupting:', listSome(holders, 10)]] : []),
    ...pauses.map(({ name, selector, by, reason }) => [
      'Pause:',
      `${name} (${selector || 'all nodes'}) by ${by}: ${reason}`,
    ]),
    ...silences.map((one) => ['Silence:', `${one.id} (${describeSilence(one)}) until ${timeText(one.until)}`]),
    ...(limits.length > 0 ? ['', heading('LIMIT', 'GROUP', 'BOUND', 'USE'), ...limits] : []),
  ];
}
