import { plural } from '../../core/text.js';
import { command, UsageError, type CommonOptions } from '../command.js';
import { configFor, namedConfigFile } from '../connections.js';
import { print } from '../output.js';

export default command(
  'check',
  'Check a config and the LAZARET_* variables as serve would.',
  'config check lazaret.yaml',
)
  .argument('[file]', 'the config file, if not given with --config')
  .action(async (named: string | undefined, options: CommonOptions) => {
    const file = named ?? namedConfigFile(options);
    if (file === undefined) throw new UsageError('name the config file to check');
    const { quarantine, budgets, remediation, dryRun } = await configFor({ ...options, config: file });
    const ruleSets = quarantine.ruleSets.map(({ name }) => name);
    const actions = Object.keys(remediation.actions);
    const counts = [
      plural(ruleSets.length, 'rule set'),
      plural(budgets.length, 'budget'),
      plural(actions.length, 'action'),
    ];
    print(options, { valid: true, dryRun, ruleSets, budgets: budgets.map(({ name }) => name), actions }, [
      `${file} is valid: ${counts.join(', ')}${dryRun ? ', dry run' : ''}.`,
    ]);
  });
