import { InvalidArgumentError } from 'commander';
import { writeFile } from 'node:fs/promises';
import { basename, resolve } from 'node:path';
import type { Config } from '../../config/schema.js';
import { parseDuration } from '../../core/duration.js';
import type { StringMap } from '../../core/kubernetes.js';
import { isLabelKey, isLabelValue } from '../../core/selector.js';
import { messageOf } from '../../core/text.js';
import type { Run } from '../../tools/simulator/summary.js';
import { command, count, duration, UsageError, type CommonOptions } from '../command.js';
import { namedConfigFile } from '../connections.js';
import { inputName } from '../input.js';
import { heading, print, tableLines, warnOfSlips } from '../output.js';
import { readTrace } from '../trace-file.js';

interface Options extends CommonOptions {
  nodes?: number;
  cures?: number;
  repairTime?: number;
  jobTime?: number;
  resetAfter?: number;
  reviewAfter?: number;
  label?: StringMap;
  group?: Record<string, number>;
  versus?: string;
  report?: string;
}

export default command(
  'simulate',
  'Show what a config would have done with a fault trace. It needs no servers.',
  'simulate examples/trace.json --nodes 100 --config lazaret.yaml --report report.html',
  'simulate examples/trace.json --nodes 100 --config lazaret.yaml --versus stricter.yaml',
)
  .argument('<trace>', 'a fault trace; - for standard input')
  .option('--nodes <count>', 'the size of the fleet (default: the nodes in the trace)', count)
  .option('--cures <percent>', 'the share of faults that a repair ends early (default: 0)', percentage)
  .option('--repair-time <duration>', 'how long a repair takes (default: 10m)', duration)
  .option('--job-time <duration>', 'how long a job runs on after a fault (default: there is none)', duration)
  .option('--reset-after <duration>', 'how long a person takes to reset the breaker (default: 1h)', duration)
  .option('--review-after <duration>', 'how long a person takes to let a repeat offender back (default: 3d)', duration)
  .option('--label <key=value>', 'a label for every node; repeatable', pairs(labelValue))
  .option('--group <key=size>', 'a topology label, and how many nodes share a value; repeatable', pairs(count))
  .option('--versus <file>', 'a second config, to compare side by side')
  .option('--report <file>', 'write an HTML report with a plot')
  .action(async (file: string, options: Options) => {
    const { loadConfig } = await import('../../config/load.js');
    const { MAX_NODES } = await import('../../tools/simulator/assumptions.js');
    const configFile = namedConfigFile(options);
    const { versus } = options;
    const [config, rival] = [loadConfig(configFile), versus === undefined ? undefined : loadConfig(versus)];
    for (const one of [config, rival]) if (one) warnOfSlips(one);
    const trace = await readTrace(file);
    const { nodes = trace.nodes.length, report } = options;
    if (nodes < trace.nodes.length)
      throw new UsageError(`--nodes is ${nodes}, but the trace names ${trace.nodes.length}`);
    if (nodes > MAX_NODES) throw new UsageError(`at most ${MAX_NODES} nodes can be simulated, not ${nodes}`);
    if (report && [file, configFile, versus].some((input) => input && resolve(input) === resolve(report)))
      throw new UsageError(`--report would overwrite ${report}, which is an input`);

    const { play } = await import('../../tools/simulator/play.js');
    const assumptions = {
      nodes,
      cures: options.cures ?? 0,
      repairTime: options.repairTime ?? parseDuration('10m'),
      jobTime: options.jobTime ?? 0,
      resetAfter: options.resetAfter ?? parseDuration('1h'),
      reviewAfter: options.reviewAfter ?? parseDuration('3d'),
      labels: options.label ?? {},
      groups: options.group ?? {},
    };
    const run = async (settings: Config, named: string | undefined): Promise<Run> => ({
      name: nameAmong([configFile, versus], named),
      ...(await play(trace, settings, assumptions)),
    });
    // One after the other, since each has the process's clock to itself.
    const [first, second] = [await run(config, configFile), rival && (await run(rival, versus))];
    const page = await show(options, basename(inputName(file)), first, second);
    if (report === undefined) return;
    await writeFile(report, page).catch((cause: unknown) => {
      throw new Error(`cannot write the report: ${messageOf(cause)}`, { cause });
    });
  });

/** Prints the figures, and returns their page. */
async function show(options: Options, trace: string, first: Run, second?: Run): Promise<string> {
  const [words, { comparisonPage, reportPage }, { tablesOf }] = await Promise.all([
    import('../../tools/simulator/summary.js'),
    import('../../tools/simulator/report.js'),
    import('../../core/report/tables.js'),
  ]);
  const { result, plot, name } = first;
  const title = words.titleOf(result);
  if (!second) {
    const tables = tablesOf(result.report, words.TABLE_ROWS).flatMap(tableLines);
    print(options, result, [
      title,
      '',
      ...words.figureRows(result),
      ...tables,
      '',
      words.assumptionsOf(result),
      ...result.caveats,
    ]);
    return reportPage(result, plot, `${trace} with ${name}`);
  }
  const { columns, rows } = words.sideBySide(first, second);
  const notes = [words.assumptionsOf(result, second.result), ...words.caveatsOf(first, second)];
  print(options, { config: result, versus: second.result }, [title, '', heading(...columns), ...rows, '', ...notes]);
  return comparisonPage(first, second, trace);
}

/** Two files of one name are told apart by their folders. */
function nameAmong(files: (string | undefined)[], file: string | undefined): string {
  if (file === undefined) return 'the default config';
  return files.some((other) => other !== file && basename(other ?? '') === basename(file)) ? file : basename(file);
}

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
