import { InvalidArgumentError } from 'commander';
import { writeFile } from 'node:fs/promises';
import { basename, resolve } from 'node:path';
import { parseDuration } from '../../core/duration.js';
import type { StringMap } from '../../core/kubernetes.js';
import { isLabelKey, isLabelValue } from '../../core/selector.js';
import { messageOf } from '../../core/text.js';
import { command, count, duration, UsageError, type CommonOptions } from '../command.js';
import { namedConfigFile } from '../connections.js';
import { inputName } from '../input.js';
import { print, warnOfSlips } from '../output.js';
import { readTrace } from '../trace-file.js';

interface Options extends CommonOptions {
  nodes?: number;
  cures?: number;
  repairTime?: number;
  jobTime?: number;
  resetAfter?: number;
  label?: StringMap;
  group?: Record<string, number>;
  report?: string;
}

export default command(
  'simulate',
  'Show what a config would have done with a fault trace. It needs no servers.',
  'simulate examples/trace.json --nodes 100 --config lazaret.yaml --report report.html',
)
  .argument('<trace>', 'a fault trace; - for standard input')
  .option('--nodes <count>', 'the size of the fleet (default: the nodes in the trace)', count)
  .option('--cures <percent>', 'the share of faults that a repair ends early (default: 0)', percentage)
  .option('--repair-time <duration>', 'how long a repair takes (default: 10m)', duration)
  .option('--job-time <duration>', 'how long a job runs on after a fault (default: there is none)', duration)
  .option('--reset-after <duration>', 'how long a person takes to reset the breaker (default: 1h)', duration)
  .option('--label <key=value>', 'a label for every node; repeatable', pairs(labelValue))
  .option('--group <key=size>', 'a topology label, and how many nodes share a value; repeatable', pairs(count))
  .option('--report <file>', 'write an HTML report with a plot')
  .action(async (file: string, options: Options) => {
    const { loadConfig } = await import('../../config/load.js');
    const { MAX_NODES } = await import('../../tools/simulator/assumptions.js');
    const configFile = namedConfigFile(options);
    const config = loadConfig(configFile);
    warnOfSlips(config);
    const trace = await readTrace(file);
    const { nodes = trace.nodes.length, report } = options;
    if (nodes < trace.nodes.length)
      throw new UsageError(`--nodes is ${nodes}, but the trace names ${trace.nodes.length}`);
    if (nodes > MAX_NODES) throw new UsageError(`at most ${MAX_NODES} nodes can be simulated, not ${nodes}`);
    if (report && [file, configFile].some((input) => input && resolve(input) === resolve(report)))
      throw new UsageError(`--report would overwrite ${report}, which is an input`);

    const { play } = await import('../../tools/simulator/play.js');
    const { result, plot } = await play(trace, config, {
      nodes,
      cures: options.cures ?? 0,
      repairTime: options.repairTime ?? parseDuration('10m'),
      jobTime: options.jobTime ?? 0,
      resetAfter: options.resetAfter ?? parseDuration('1h'),
      labels: options.label ?? {},
      groups: options.group ?? {},
    });
    const { assumptionsOf, figureRows, titleOf } = await import('../../tools/simulator/summary.js');
    print(options, result, [titleOf(result), '', ...figureRows(result), '', assumptionsOf(result), ...result.caveats]);
    if (report === undefined) return;

    const { reportPage } = await import('../../tools/simulator/report.js');
    const source = `${basename(inputName(file))} with ${basename(configFile ?? 'the default config')}`;
    await writeFile(report, reportPage(result, plot, source)).catch((cause: unknown) => {
      throw new Error(`cannot write the report: ${messageOf(cause)}`, { cause });
    });
  });

function percentage(written: string): number {
  const value = Number(/^(\d+(?:\.\d+)?) ?%?$/.exec(written.trim())?.[1]);
  if (value <= 100) return value;
  throw new InvalidArgumentError('It must be a percentage from 0 to 100.');
}

function labelValue(written: string): string {
  if (isLabelValue(written)) return written;
  throw new InvalidArgumentError('Its value is not a valid label value.');
}

function pairs<T>(readValue: (written: string) => T) {
  return (written: string, earlier: Record<string, T> | undefined): Record<string, T> => {
    const [, key = '', value = ''] = /^([^=]*)=(.*)$/.exec(written) ?? [];
    if (!isLabelKey(key.trim())) throw new InvalidArgumentError('It must be a label key, then =, then a value.');
    return { ...earlier, [key.trim()]: readValue(value.trim()) };
  };
}
