import { randomInt } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { count } from '../../cli/command.js';
import { startServers } from '../../tools/sandbox/servers/index.js';
import { crashPoints } from './drills/crash-points.js';
import { crowd } from './drills/crowd.js';
import { hostile } from './drills/hostile.js';
import { memory } from './drills/memory.js';
import { outages } from './drills/outages.js';
import { pass } from './drills/pass.js';
import { starved } from './drills/starved.js';
import { upgrade } from './drills/upgrade.js';
import { storm } from './storm.js';
import { GAPLESS_WATCHES } from './witness.js';

const PARTS = { outages, 'crash-points': crashPoints, pass, crowd, hostile, memory, starved, upgrade, storm };
/** Each of the storm's racks needs the nodes of an incident. */
const FEWEST_NODES = 16;

function fleetSize(written: string) {
  if (count(written) >= FEWEST_NODES) return count(written);
  throw new InvalidArgumentError(`It must be at least ${FEWEST_NODES}.`);
}

const options = new Command('npm run chaos --')
  .description('Fault runs on real servers, all on loopback.')
  .option('--seed <number>', 'fixes the plan of faults and traffic, though not their timing', count, randomInt(1, 1e9))
  .option('--nodes <count>', 'the size of the fleet', fleetSize, 200)
  .option('--injections <count>', 'how many faults the storm injects', count, 100)
  .option('--released <folder>', 'a built checkout of the last release, for the part upgrade', (path) => resolve(path))
  .option('--sender <words...>', 'in the part hostile, only the senders whose description has one of these')
  .option('--keep', 'keep the logs and data of a part that passes too')
  .addOption(new Option('--only <parts...>').choices(Object.keys(PARTS)).default(Object.keys(PARTS)))
  .parse()
  .opts<{
    seed: number;
    nodes: number;
    injections: number;
    released?: string;
    sender?: string[];
    keep?: boolean;
    only: (keyof typeof PARTS)[];
  }>();

console.log(`Seed ${options.seed}`);
for (const name of options.only) {
  if (name === 'upgrade' && !options.released) {
    console.log('SKIP upgrade: it needs --released');
    continue;
  }
  const startedAt = Date.now();
  const seconds = () => `${Math.round((Date.now() - startedAt) / 1000)} s`;
  const log = (line: string) => console.error(`  ${name}, ${seconds()}: ${line}`);
  const dir = await mkdtemp(join(tmpdir(), `lazaret-chaos-${name}-`));
  const servers = await startServers({ dir, apiServerFlags: name === 'storm' ? GAPLESS_WATCHES : [] });
  try {
    const findings = await PARTS[name]({ ...options, servers, log }).finally(servers.close);
    console.log([`PASS ${name} (${seconds()})`, ...findings].join('\n  '));
    if (!options.keep) await rm(dir, { recursive: true, force: true, maxRetries: 3 });
  } catch (error) {
    console.log(`FAIL ${name} (${seconds()}); logs and data are in ${dir}\n`, error);
    process.exitCode = 1;
  }
}
// After a failure, parts of a run may still be waiting for servers that are gone.
process.exit();
