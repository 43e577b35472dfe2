import type { Command } from 'commander';
import {
  count,
  countFromZero,
  group,
  nodeNames,
  operatorCommand,
  orderCommand,
  selector,
  text,
  UsageError,
  type OperatorOptions,
} from '../command.js';
import { maintenanceDetails, maintenanceTable, previewLines } from '../maintenance-table.js';
import { withOperations } from '../operations.js';
import { print, render } from '../output.js';
import { confirm } from '../terminal.js';

interface StartOptions extends OperatorOptions {
  selector?: string;
  action: string;
  reason: string;
  maxParallel: number;
  maxFailures: number;
  notBefore?: string;
  deadline?: string;
  preview?: boolean;
  yes?: boolean;
}

const EXAMPLE =
  'maintenance start driver-580 --selector pool=h100 --action reboot --max-parallel 8 --reason "new driver"';

const start = orderCommand('start', 'Run an action over many nodes, after a preview. The first goes alone.', EXAMPLE)
  .argument('<name>', 'a name to follow it by', text)
  .argument('[nodes...]', 'the nodes', nodeNames)
  .option('-l, --selector <selector>', 'the nodes that have these labels now', selector)
  .requiredOption('--action <name>', 'an action or a ladder of the config', text)
  .requiredOption('--reason <text>', 'why, for the history', text)
  .option('--max-parallel <count>', 'how many nodes go at a time, as far as the budgets allow', count, 1)
  .option('--max-failures <count>', 'how many nodes may fail before the rest are halted', countFromZero, 0)
  .option('--not-before <time>', 'when to begin: RFC 3339, or a duration from now', text)
  .option('--deadline <time>', 'ask a person if it may not be done by then', text)
  .option('--preview', 'only show the preview')
  .option('-y, --yes', 'do not ask')
  .action((name: string, nodes: string[], options: StartOptions) => {
    const { selector, action, reason, maxParallel, maxFailures, notBefore, deadline } = options;
    if (nodes.length > 0 === (selector !== undefined)) throw new UsageError('name the nodes, or give --selector');
    const request = { name, selector, action, reason, maxParallel, maxFailures, notBefore, deadline };
    return withOperations(options, async ({ previewMaintenance, startMaintenance }) => {
      const preview = await previewMaintenance({ ...request, nodes });
      if (options.preview) return print(options, preview, previewLines(preview));
      if (options.yes) console.error(render(previewLines(preview)));
      else await confirm(previewLines(preview), 'Start it?');
      const view = await startMaintenance({ ...request, ...preview.confirm });
      print(options, view, [`Started. To follow it: lazaret maintenance status ${name}`]);
    });
  });

const status = operatorCommand(
  'status',
  'Show the maintenances, or one with its nodes.',
  'maintenance status driver-580',
)
  .argument('[name]', 'the maintenance', text)
  .action((name: string | undefined, options: OperatorOptions) =>
    withOperations(options, async ({ getMaintenance, listMaintenances }) => {
      if (name) return getMaintenance({ name }).then((view) => print(options, view, maintenanceDetails(view)));
      const { items } = await listMaintenances();
      print(options, items, items.length > 0 ? maintenanceTable(items) : ['There is no maintenance.']);
    }),
  );

function order(verb: 'pause' | 'resume' | 'cancel', description: string): Command {
  return orderCommand(verb, description, `maintenance ${verb} driver-580`)
    .argument('<name>', 'the maintenance', text)
    .option('--reason <text>', 'why, for the history', text)
    .action((name: string, options: OperatorOptions & { reason?: string }) =>
      withOperations(options, async (operations) => {
        const view = await operations[`${verb}Maintenance`]({ name, reason: options.reason });
        print(options, view, maintenanceTable([view]));
      }),
    );
}

export default group(
  'maintenance',
  'Planned work on many nodes, such as a rolling reboot.',
  EXAMPLE,
  start,
  status,
  order('pause', 'Begin no further node. Those that are cordoned go on to their release.'),
  order('resume', 'End a pause or a halt, or take up the nodes that were skipped.'),
  order('cancel', 'End a maintenance and its drains. A repair that has begun is followed to its end.'),
);
