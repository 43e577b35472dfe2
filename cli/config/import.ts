import { command, type CommonOptions } from '../command.js';
import { toJson } from '../output.js';

const COMMENT_WIDTH = 112;

export default command(
  'import',
  "Print a config that does what NVSentinel's does. Comments at its top list the differences.",
  'config import values.yaml > lazaret.yaml',
  'config import quarantine.toml drainer.toml remediation.toml reboot-template.yaml',
)
  .argument('<files...>', 'Helm values, config.toml files, their ConfigMaps and templates; later ones win')
  .option('--ignore <key>', 'go on without a setting that cannot be carried over', (key, keys: string[] = []) => [
    ...keys,
    key,
  ])
  .action(async (files: string[], options: CommonOptions & { ignore?: string[] }) => {
    const [{ importNvsentinel }, { stringify }] = await Promise.all([
      import('../../nvsentinel/import/import.js'),
      import('yaml'),
    ]);
    const imported = importNvsentinel(files, options.ignore);
    if (options.output === 'json') return console.log(toJson(imported));

    const comments = imported.differences.flatMap(wrap).join('\n');
    // Helm reads YAML 1.1, in which "on" and "no" are not text.
    const yaml = stringify(imported.config, { lineWidth: 0, aliasDuplicateObjects: false, compat: 'yaml-1.1' });
    process.stdout.write(`# Imported from NVSentinel. Differences in behaviour:\n${comments}\n\n${yaml}`);
  });

function wrap(text: string): string[] {
  const lines = text.match(new RegExp(`\\S.{0,${COMMENT_WIDTH}}(?=\\s|$)|\\S{1,${COMMENT_WIDTH}}`, 'g')) ?? [];
  return lines.map((line, index) => `# ${index === 0 ? '-' : ' '} ${line}`);
}
