import type { Report } from '../../core/report/report.js';
import { count, duration, operatorCommand, text, withFormats, type OperatorOptions } from '../command.js';
import { withOperations } from '../operations.js';
import { render, tableLines, toJson } from '../output.js';

const FORMATS = ['text', 'json', 'csv', 'html'] as const;

interface Options extends Omit<OperatorOptions, 'output'> {
  output: (typeof FORMATS)[number];
  since?: string;
  until?: string;
  by?: string;
  curedAfter?: number;
  limit: number;
}

export default withFormats(
  FORMATS,
  operatorCommand(
    'report',
    "Show the fleet's availability, where the hours went, and which repairs cured which faults.",
    'report --since 30d --by fault',
    'report --by topology.kubernetes.io/zone -o html > report.html',
  ),
)
  .option('--since <time>', 'a duration back from now, or an RFC 3339 time (default: 7d before the end)', text)
  .option('--until <time>', 'the end of the period, in the same way (default: now)', text)
  .option('--by <what>', 'node, fault, action, or the key of a label (default: node)', text)
  .option('--cured-after <duration>', 'how long a fault must stay away to count as cured (default: 7d)', duration)
  .option('--limit <count>', 'how many rows each table shows; JSON and CSV have all', count, 20)
  .action(async ({ output, limit, since, until, by, curedAfter, ...connection }: Options) => {
    const report = await withOperations({ ...connection, output: 'text' }, ({ getReport }) =>
      getReport({ since, until, by, curedAfter }),
    );
    process.stdout.write(await written(report, output, limit));
    const { caveatsOf } = await import('../../core/report/tables.js');
    if (output === 'csv') for (const caveat of caveatsOf(report)) console.error(render([caveat]));
  });

async function written(report: Report, format: Options['output'], limit: number): Promise<string> {
  if (format === 'json') return `${toJson(report)}\n`;
  if (format === 'csv') return (await import('../../core/report/csv.js')).rowsAsCsv(report);
  if (format === 'html') return (await import('../../core/report/page.js')).reportPage(report, limit);
  const { caveatsOf, tablesOf, titleOf, totalRows } = await import('../../core/report/tables.js');
  const tables = tablesOf(report, limit).flatMap(tableLines);
  return `${render([titleOf(report), ...caveatsOf(report), '', ...totalRows(report.totals), ...tables])}\n`;
}
