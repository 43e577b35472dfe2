import { InvalidArgumentError } from 'commander';
import { plural } from '../../core/text.js';
import type { Role } from '../../worker/serve.js';
import { command, roleOption, type CommonOptions } from '../command.js';
import { configFor } from '../connections.js';
import { heading, print } from '../output.js';

const COLOURS = { ok: 'green', warn: 'yellow', fail: 'red' } as const;

export default command(
  'doctor',
  'Check each server, permission, repair kind and secret that the config needs. It changes nothing.',
  'doctor --config lazaret.yaml',
  'doctor --role worker --account lazaret/lazaret-worker',
)
  .addOption(roleOption('the role of serve to check for'))
  .option('--account <namespace/name>', "check this service account's permissions, not your own", serviceAccount)
  .action(async (options: CommonOptions & { role: Role; account?: string }) => {
    const [config, { examine }] = await Promise.all([configFor(options), import('../../tools/doctor/index.js')]);
    const findings = await examine(config, options.role, options.account);
    const rows = findings.map(({ check, result, detail }) => [
      { text: result, colour: COLOURS[result] },
      check,
      detail,
    ]);
    print(options, findings, [heading('RESULT', 'CHECK', 'DETAIL'), ...rows]);
    const failed = findings.filter(({ result }) => result === 'fail');
    if (failed.length > 0) throw new Error(`${plural(failed.length, 'check')} failed`);
  });

function serviceAccount(written: string): string {
  const account = written.trim().replace(/^system:serviceaccount:([^:]*):/, '$1/');
  if (/^[a-z0-9-]+\/[a-z0-9.-]+$/.test(account)) return account;
  throw new InvalidArgumentError('It must be namespace/name.');
}
