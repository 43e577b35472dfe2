import type { Command } from 'commander';
import { plural } from '../../core/text.js';
import { group, operatorCommand, orderCommand, text, type OperatorOptions } from '../command.js';
import { incidentDetails, incidentTable } from '../incident-table.js';
import { leftAlone, nodeTable } from '../node-table.js';
import { withOperations } from '../operations.js';
import { print } from '../output.js';
import { confirm } from '../terminal.js';

interface OrderOptions extends OperatorOptions {
  reason: string;
  yes?: boolean;
}

const status = operatorCommand('status', 'Show the open incidents, or one with its nodes.', 'incident status')
  .argument('[name]', 'the incident', text)
  .option('--all', "also each rack's latest, if that has closed")
  .action((name: string | undefined, options: OperatorOptions & { all?: boolean }) =>
    withOperations(options, async ({ getIncident, listIncidents }) => {
      if (name) return getIncident({ name }).then((view) => print(options, view, incidentDetails(view)));
      const { items } = await listIncidents({ all: options.all });
      print(options, items, items.length > 0 ? incidentTable(items) : ['No incident is open.']);
    }),
  );

function order(verb: string, description: string): Command {
  return orderCommand(verb, description, `incident ${verb} nvlink-r7-20260102-030405 --reason "a new switch"`)
    .argument('<name>', 'the incident', text)
    .requiredOption('--reason <text>', 'why, for the history', text)
    .option('-y, --yes', 'do not ask');
}

const release = order('release', 'Return its nodes to service, after a preview.').action(
  (name: string, options: OrderOptions) =>
    withOperations(options, async ({ previewReleaseIncident, releaseIncident }) => {
      const { nodes, skipped, effects, confirm: asShown } = await previewReleaseIncident({ name });
      if (!options.yes) await confirm([...nodeTable(nodes), ...leftAlone(skipped), ...effects], 'Release them?');
      const result = await releaseIncident({ name, reason: options.reason, ...asShown });
      print(options, result, [`Releasing ${plural(result.released.length, 'node')}.`, ...leftAlone(result.skipped)]);
    }),
);

const retry = order('retry', 'Let its nodes go on to their own repairs, after a preview.').action(
  (name: string, options: OrderOptions) =>
    withOperations(options, async ({ previewRetryIncident, retryIncident }) => {
      const { nodes, effects, confirm: asShown } = await previewRetryIncident({ name });
      if (!options.yes) await confirm([...nodeTable(nodes), ...effects], 'Repair them?');
      const result = await retryIncident({ name, reason: options.reason, ...asShown });
      print(options, result, [`Repairing ${plural(result.retried.length, 'node')}.`]);
    }),
);

export default group(
  'incident',
  'Related faults on several nodes of one rack.',
  'incident status',
  status,
  release,
  retry,
);
