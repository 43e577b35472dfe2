import { InvalidArgumentError } from 'commander';
import { plural } from '../../core/text.js';
import type { Report } from '../../tools/sandbox/replay/index.js';
import { command, count, UsageError, type CommonOptions } from '../command.js';
import { withKube } from '../connections.js';
import { print, type Line } from '../output.js';
import { readTrace } from '../trace-file.js';

interface Options extends CommonOptions {
  speed: number;
  spares?: number;
}

const MAX_FLEET = 10_000;
/** Keeps the longest trace within what one timer can wait. */
const SLOWEST_SPEED = 0.02;

export default command('replay', 'Play a fault trace through a running sandbox.', 'replay examples/trace.json')
  .argument('<trace>', 'fault_start and fault_end records; - for standard input')
  .option('--speed <days>', 'days of the trace per second', daysPerSecond, 3)
  .option('--spares <count>', 'nodes that never fail (default: as many as the trace names)', count)
  .action(async (file: string, options: Options) => {
    const trace = await readTrace(file);
    const { speed, spares = trace.nodes.length } = options;
    if (trace.nodes.length + spares > MAX_FLEET) {
      throw new UsageError(`a replay takes up to ${MAX_FLEET} nodes, spares included; for more, use lazaret simulate`);
    }

    const { noteOnEnds } = await import('../../tools/simulator/trace.js');
    for (const note of noteOnEnds(trace)) console.error(note);

    const { findSandbox } = await import('../../tools/sandbox/pointer.js');
    const configFile = options.config ?? findSandbox()?.configFile;
    if (!configFile) throw new Error('no sandbox is running; start one with lazaret sandbox');
    const [{ loadConfig }, { replay }, { SingleBar }] = await Promise.all([
      import('../../config/load.js'),
      import('../../tools/sandbox/replay/index.js'),
      import('cli-progress'),
    ]);
    // Without the environment, which could send the faults to a real installation.
    const config = loadConfig(configFile, {});

    const format = '{bar} {value}/{total} records, {duration_formatted}';
    const bar = new SingleBar({ format, noTTYOutput: true, notTTYSchedule: 10_000, linewrap: true });
    bar.start(trace.entries.length, 0);
    const report = await withKube(config, (kube) =>
      replay(trace, config, kube, { speed, spares, onSent: () => bar.increment() }),
    ).finally(() => bar.stop());
    print(options, report, describe(report));
    if (report.leftOver.length > 0) process.exitCode = 1;
  });

function daysPerSecond(written: string): number {
  if (Number(written) >= SLOWEST_SPEED) return Number(written);
  throw new InvalidArgumentError(`It must be a number, at least ${SLOWEST_SPEED}.`);
}

function describe({ timeToCordonMs: time, leftOver, ...report }: Report): Line[] {
  return [
    ['Faults', `${report.faults} on ${plural(report.nodes, 'node')}, in ${report.seconds} s`],
    ['Episodes', `${report.episodes}, with ${plural(report.cordons, 'cordon')}`],
    ['Repairs', String(report.repairs)],
    ['Time to cordon', time ? `median ${time.median} ms, P99 ${time.p99} ms, longest ${time.max} ms` : 'none'],
    ['Breaker', report.breakerTripped ? { text: 'tripped; see lazaret breaker status', colour: 'yellow' } : 'closed'],
    ['Left over', leftOver.length > 0 ? { text: plural(leftOver.length, 'node'), colour: 'red' } : 'nothing'],
    ...leftOver.map(({ node, marked, workflowOpen, phase, waitingFor }) => {
      const facts = [
        marked && 'marked',
        workflowOpen && 'workflow open',
        phase,
        waitingFor && `waiting for ${waitingFor}`,
      ];
      return `  ${node}: ${facts.filter(Boolean).join(', ')}`;
    }),
  ];
}
