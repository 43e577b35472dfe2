import type { Breaker, BreakerView } from '../../client/index.js';
import { describeSilence } from '../../core/controls.js';
import { timeText } from '../../core/duration.js';
import { GATES } from '../../core/limits/gates.js';
import { listSome } from '../../core/text.js';
import { command, group, signedCommand, text, type CommonOptions } from '../command.js';
import { configFor, operatorName, withLazaret } from '../connections.js';
import { heading, print, type Line } from '../output.js';

interface Options extends CommonOptions {
  reason: string;
  dismissHeld?: boolean;
}

const status = command(
  'status',
  'Show the state, the use of each limit, pauses and silences.',
  'breaker status',
).action((options: CommonOptions) => withLazaret(options, ({ breaker }) => show(breaker, options)));

const trip = signedCommand(
  'trip',
  'Stop all new quarantines, drains and repairs.',
  'breaker trip --reason "power work"',
)
  .option('--reason <text>', 'why, for the history', text, 'no reason given')
  .action((options: Options) =>
    order(options, (breaker) => breaker.trip(options.reason), 'The breaker was tripped already.'),
  );

const reset = signedCommand('reset', 'End a trip. Faults that are still active are then acted on.', 'breaker reset')
  .option('--dismiss-held', 'dismiss the faults of the nodes that still wait for quarantine')
  .option('--reason <text>', 'why, for the history', text, 'no reason given')
  .action((options: Options) =>
    order(options, (breaker) => breaker.reset(options.reason, options), 'There was no trip to reset.'),
  );

export default group('breaker', 'Show, trip or reset the circuit breaker.', 'breaker status', status, trip, reset);

async function order(options: Options, give: (breaker: Breaker) => Promise<boolean>, needless: string): Promise<void> {
  const config = await configFor(options);
  const { connect } = await import('../../client/connect.js');
  const { explainTemporalError, temporalClient, temporalTarget } = await import('../../config/temporal.js');
  const target = temporalTarget(config);
  const temporal = { client: temporalClient(target), taskQueue: config.temporal.taskQueue };
  const lazaret = await connect({ mongodb: config.mongodb, by: operatorName(options), temporal });
  const { explainMongoError } = await import('../../platform/telemetry/mongo-failure.js');
  try {
    const changed = await give(lazaret.breaker).catch((error: unknown) => {
      const remedy = 'this needs Temporal and a running worker; lazaret pause needs neither';
      throw new Error(explainMongoError(error) ?? `${explainTemporalError(target, error)}; ${remedy}`);
    });
    if (!changed) console.error(needless);
    await show(lazaret.breaker, options);
  } finally {
    await Promise.allSettled([lazaret.close(), temporal.client.connection.close()]);
  }
}

async function show(breaker: Breaker, options: CommonOptions): Promise<void> {
  const view = await breaker.status();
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
