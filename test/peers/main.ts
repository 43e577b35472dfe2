/** `npm run test:peers`: runs the tests in a network namespace that has only loopback. Its arguments go to Vitest. */
import { spawnSync } from 'node:child_process';
import { messageOf } from '../../core/text.js';
import { findPrograms } from '../../tools/sandbox/servers/programs.js';
import { findTools } from '../support/tools.js';
import { checkFolder } from './folder.js';

const ISOLATED = [
  '--user',
  '--map-root-user',
  '--net',
  'sh',
  '-c',
  'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"',
  'sh',
];

try {
  const filters = process.argv.slice(2);
  // A file that is run alone checks for its own program.
  checkFolder(filters.length > 0 ? [] : undefined);
  const probe = spawnSync('unshare', [...ISOLATED, 'true'], { encoding: 'utf8' });
  if (probe.status !== 0) {
    throw new Error(`Cannot make a network namespace with unshare and ip: ${probe.error?.message ?? probe.stderr}`);
  }
  // Nothing can be downloaded in there.
  await findPrograms(console.error);
  await findTools();
  const vitest = ['vitest', 'run', '--project', 'peers', ...filters];
  process.exitCode = spawnSync('unshare', [...ISOLATED, ...vitest], { stdio: 'inherit' }).status ?? 1;
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = 1;
}
