import { InvalidArgumentError, Option } from 'commander';
import { timeText } from '../../core/duration.js';
import { listSome, plural } from '../../core/text.js';
import type { Cause } from '../../nvsentinel/compare/causes.js';
import type { Comparison } from '../../nvsentinel/compare/compare.js';
import type { Difference } from '../../nvsentinel/compare/difference.js';
import { command, count, duration, UsageError, type CommonOptions } from '../command.js';
import { configFor, withKube } from '../connections.js';
import { heading, print, type Line } from '../output.js';

interface Options extends CommonOptions {
  since?: number;
  settle: number;
  limit: number;
}

const WEEK_MS = 7 * 24 * 3_600_000;

export default command(
  'compare',
  'Show where Lazaret, in shadow mode, and NVSentinel decided differently, and why. Exits with 1 if they did.',
  'compare --config lazaret.yaml',
  'compare --config lazaret.yaml --since 24h -o json',
)
  .option('--since <time>', 'a duration back from now, or an RFC 3339 time (default: 7d)', pastTime)
  .addOption(
    new Option('--settle <duration>', 'how long NVSentinel gets to decide on an event')
      .argParser(duration)
      .default(60_000, '1m'),
  )
  .option('--limit <count>', 'how many differences to list; all are counted', count, 200)
  .action(async (options: Options) => {
    const config = await configFor(options);
    const { store } = config.nvsentinel;
    if (!store) {
      throw new UsageError(
        "there is nothing to compare with; give --config with nvsentinel.store.uri, NVSentinel's MongoDB",
      );
    }
    if (!config.dryRun && !config.enforceSelector) {
      throw new UsageError(
        'Lazaret acts on every node, so there is nothing to compare; that takes dryRun or enforceSelector',
      );
    }
    const [{ compare }, { withSources }, { CAUSES }] = await Promise.all([
      import('../../nvsentinel/compare/compare.js'),
      import('../../nvsentinel/compare/sources.js'),
      import('../../nvsentinel/compare/causes.js'),
    ]);
    const now = Date.now();
    const terms = { ...options, since: options.since ?? now - WEEK_MS, now };
    const comparison = await withKube(config, (kube) =>
      withSources(config, store, kube, (sources) => compare(sources, config, terms)),
    );
    print(options, asJson(comparison), [
      ...table(comparison.differences),
      ...summary(comparison, CAUSES),
      ...caveats(comparison),
    ]);
    if (comparison.total > 0) process.exitCode = 1;
  });

function pastTime(written: string): number {
  if (!/^\s*\d{4}-/.test(written)) return Date.now() - duration(written);
  const time = /(Z|[+-]\d\d:\d\d)$/i.test(written.trim()) ? Date.parse(written.trim()) : NaN;
  if (time <= Date.now()) return time;
  throw new InvalidArgumentError('It must be a time in the past, with an offset, as in 2026-01-02T03:04:05Z.');
}

function asJson({ since, until, differences, ...rest }: Comparison): object {
  const text = (time: number): string => new Date(time).toISOString();
  return {
    since: text(since),
    until: text(until),
    ...rest,
    differences: differences.map((one) => ({ ...one, at: text(one.at) })),
  };
}

function table(differences: Difference[]): Line[] {
  const rows = differences.map(({ node, at, nvsentinel, lazaret, stands, causes, fault, pods }): Line => [
    node,
    timeText(at),
    nvsentinel,
    lazaret,
    stands ? 'yes' : 'no',
    causes.length > 0 ? causes.join(', ') : { text: 'UNEXPLAINED', colour: 'red' },
    pods ? listSome(pods, 3) : fault,
  ]);
  return rows.length > 0
    ? [heading('NODE', 'TIME', 'NVSENTINEL', 'LAZARET', 'STANDS', 'WHY', 'ABOUT'), ...rows, '']
    : [];
}

function summary(comparison: Comparison, words: Record<Cause, string>): Line[] {
  const { since, until, nodes, events, total, unexplained, causes, differences } = comparison;
  const judged = `${plural(events, 'event')} of ${plural(nodes, 'node')} with faults, from ${timeText(since)} to ${timeText(until)}`;
  if (total === 0) return [`No differences in ${judged}.`];
  const counts = (Object.entries(causes) as [Cause, number][]).sort(([, a], [, b]) => b - a);
  const unknown =
    'No known difference or setting accounts for it. NVSentinel may have other rules, or may have been down.';
  return [
    `${plural(total, 'difference')} in ${judged}.`,
    ...(differences.length < total
      ? [`${differences.length} are listed, the unexplained first; --limit lists more.`]
      : []),
    ...(unexplained > 0 ? [[String(unexplained), 'UNEXPLAINED', unknown]] : []),
    ...counts.map(([cause, times]) => [String(times), cause, words[cause]]),
  ];
}

function caveats({ notJudged, isStoreEmpty, forbidden }: Comparison): string[] {
  const { inFlight, goneNode, expiredBeginning, enforced } = notJudged;
  return [
    isStoreEmpty && 'Their store has no event of this period. Check nvsentinel.store.database and collection.',
    inFlight > 0 && `Not judged: ${plural(inFlight, 'later event')} that NVSentinel may not have reached yet.`,
    enforced > 0 && `Not judged: ${plural(enforced, 'node')} that Lazaret acts on.`,
    goneNode > 0 &&
      `Not judged: ${plural(goneNode, 'fault')} that NVSentinel passed over, of Nodes that no longer exist.`,
    expiredBeginning > 0 &&
      `Not judged: ${plural(expiredBeginning, 'event')} of quarantines whose beginning has left their store.`,
    forbidden.length > 0 && `You may not list ${forbidden.join(', ')}, so some repairs or causes may be missing.`,
  ].filter((line) => line !== false);
}
