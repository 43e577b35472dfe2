import type { Config } from '../../config/schema.js';
import { plural } from '../../core/text.js';
import { command, UsageError, type CommonOptions } from '../command.js';
import { namedConfigFile } from '../connections.js';
import { print, warnOfSlips } from '../output.js';

export default command(
  'check',
  'Check a config and the LAZARET_* variables, and warn of settings that cannot do what they say.',
  'config check lazaret.yaml',
)
  .argument('[file]', "the config file or the Helm chart's values, if not given with --config")
  .option('--strict', 'exit 2 for any warning, and not only for a rule that can never match')
  .action(async (named: string | undefined, options: CommonOptions & { strict?: true }) => {
    const file = named ?? namedConfigFile(options);
    if (file === undefined) throw new UsageError('name the config file to check');
    const config = await loadConfigOrValues(file);
    const { quarantine, budgets, remediation, dryRun } = config;
    const ruleSets = quarantine.ruleSets.map(({ name }) => name);
    const patterns = config.patterns.map(({ name }) => name);
    const actions = Object.keys(remediation.actions);
    const warnings = config.warnings.map(({ text }) => text);
    const hasDeadRule = config.warnings.some(({ neverMatches }) => neverMatches);
    const valid = !hasDeadRule && !(options.strict && warnings.length > 0);
    const counts = [
      plural(ruleSets.length, 'rule set'),
      ...(patterns.length > 0 ? [plural(patterns.length, 'pattern')] : []),
      plural(budgets.length, 'budget'),
      plural(actions.length, 'action'),
      ...(dryRun ? ['dry run'] : []),
    ];
    const verdict = warnings.length > 0 ? `loads, with ${plural(warnings.length, 'warning')}` : 'is valid';
    warnOfSlips(config);
    print(
      options,
      {
        valid,
        dryRun,
        ruleSets,
        ...(patterns.length > 0 && { patterns }),
        budgets: budgets.map(({ name }) => name),
        actions,
        warnings,
      },
      [`${file} ${verdict}: ${counts.join(', ')}.`],
    );
    if (!valid) throw new UsageError(hasDeadRule ? 'a rule can never match' : '--strict allows no warning');
  });

async function loadConfigOrValues(file: string): Promise<Config> {
  const [{ readBytes }, { configDocument, parseConfig }, { configOfChart, isChartValues }] = await Promise.all([
    import('../../config/document.js'),
    import('../../config/load.js'),
    import('../../config/other-formats.js'),
  ]);
  const document = configDocument(file, readBytes(file));
  if (!isChartValues(document)) return parseConfig(document, process.env, { file });
  console.error("These are the Helm chart's values. Checking the config that the chart makes of them.");
  return parseConfig(configOfChart(document), process.env, { file });
}
