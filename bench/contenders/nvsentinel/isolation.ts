/** NVSentinel's programs listen on every interface, so they run only in a network namespace that has just loopback. */
import { spawnSync } from 'node:child_process';
import { networkInterfaces } from 'node:os';
import { findPrograms } from '../../../tools/sandbox/servers/programs.js';

const LOOPBACK_UP = 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"';
const ISOLATED = ['--user', '--map-root-user', '--net', 'sh', '-c', LOOPBACK_UP, 'sh'];

export function isIsolated() {
  return Object.values(networkInterfaces())
    .flat()
    .every((address) => address?.internal);
}

export function whyNoIsolation() {
  const { status, error, stderr } = spawnSync('unshare', [...ISOLATED, 'true'], { encoding: 'utf8' });
  return status === 0
    ? undefined
    : `unshare and ip cannot make a network namespace: ${error?.message ?? stderr.trim()}`;
}

/** Runs this same command again in there, and returns its exit status. */
export async function rerunIsolated() {
  // Nothing can be downloaded in there.
  await findPrograms(console.error);
  const command = [process.execPath, '--import', 'tsx', ...process.argv.slice(1)];
  return spawnSync('unshare', [...ISOLATED, ...command], { stdio: 'inherit' }).status ?? 1;
}
