/** The real programs listen on every interface, so they run only in a network namespace that has just loopback. */
import { spawnSync } from 'node:child_process';
import { networkInterfaces } from 'node:os';
import { findPrograms } from '../../tools/sandbox/servers/programs.js';

const LOOPBACK_UP = 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"';
const ISOLATED = ['--user', '--map-root-user', '--net', 'sh', '-c', LOOPBACK_UP, 'sh'];

export function isIsolated() {
  return openInterfaces().length === 0;
}

export function refuseOpenNetwork() {
  if (isIsolated()) return;
  const names = openInterfaces().join(', ');
  throw new Error(`The real programs listen on every interface, which here includes ${names}. Use npm run test:peers.`);
}

export function whyNoIsolation() {
  const { status, error, stderr } = spawnSync('unshare', [...ISOLATED, 'true'], { encoding: 'utf8' });
  return status === 0
    ? undefined
    : `unshare and ip cannot make a network namespace: ${error?.message ?? stderr.trim()}`;
}

/** Runs the command in there, and returns its exit status. */
export async function runIsolated(command: string[]) {
  // Nothing can be downloaded in there.
  await findPrograms(console.error);
  return spawnSync('unshare', [...ISOLATED, ...command], { stdio: 'inherit' }).status ?? 1;
}

function openInterfaces() {
  return Object.entries(networkInterfaces())
    .filter(([, addresses]) => addresses?.some(({ internal }) => !internal))
    .map(([name]) => name);
}
