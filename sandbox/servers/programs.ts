import { createHash } from 'node:crypto';
import { accessSync, constants, statSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, readFile, rename, rm, symlink } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, delimiter, dirname, join, resolve } from 'node:path';
import { parse } from 'yaml';
import { packageRoot } from './package-root.js';
import { describeExit, supervise } from './supervise.js';

const PROGRAMS = [
  'etcd',
  'kube-apiserver',
  'kube-controller-manager',
  'kube-scheduler',
  'kubectl',
  'mongod',
  'temporal',
] as const;
const INSTALLERS = ['micromamba', 'mamba', 'conda'];
const ABANDONED_AFTER_MS = 60 * 60 * 1000;

export type ProgramName = (typeof PROGRAMS)[number];
export type Programs = Record<ProgramName, string>;

interface Pins {
  channels: string[];
  dependencies: string[];
}

/** Takes each program from PATH, else from a cache of the versions in `environment.yml`, which it fills if need be. */
export async function findPrograms(log?: (line: string) => void, env = process.env): Promise<Programs> {
  const pinned = await readFile(join(packageRoot(), 'environment.yml'), 'utf8');
  const hash = createHash('sha256').update(pinned).digest('hex').slice(0, 12);
  const cache = resolve(env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'lazaret', `servers-${hash}`);
  const path = (env.PATH ?? '').split(delimiter).filter(Boolean);
  const folders = [...path, join(cache, 'bin')];

  const missing = PROGRAMS.filter((name) => !locate(name, folders));
  if (missing.length > 0) {
    const pins = parse(pinned) as Pins;
    const installer = INSTALLERS.map((name) => locate(name, path)).find(Boolean);
    if (!installer) {
      throw new Error(
        `the sandbox needs ${missing.join(', ')}. Put them on PATH, or install micromamba, mamba or conda, ` +
          `and it will fetch ${pins.dependencies.join(' ')} from conda-forge`,
      );
    }
    log?.(`Installing the servers into ${cache} with ${basename(installer)} (once, about 2 GB)`);
    await install(installer, pins, cache, env);
  }
  return Object.fromEntries(PROGRAMS.map((name) => [name, locate(name, folders)])) as Programs;
}

/** An environment cannot be moved. So it is built in a folder of its own, and `cache` becomes a link to it at the end. */
async function install(installer: string, pins: Pins, cache: string, env: NodeJS.ProcessEnv): Promise<void> {
  await mkdir(dirname(cache), { recursive: true });
  await removeAbandonedInstalls(cache);
  const attempt = await mkdtemp(`${cache}.`);
  const prefix = join(attempt, 'env');
  const channels = pins.channels.flatMap((channel) => ['--channel', channel]);
  const args = ['create', '--yes', '--prefix', prefix, '--override-channels', ...channels, ...pins.dependencies];
  const child = supervise(installer, args, { logFile: join(attempt, 'install.log'), env });
  const exit = await child.exited;
  const logTail = child.logs(20);

  if (exit.code === 0 && isComplete(prefix) && !isComplete(cache)) {
    await symlink(prefix, join(attempt, 'link'));
    await rename(join(attempt, 'link'), cache);
    return;
  }
  await rm(attempt, { recursive: true, force: true });
  // Another process may have finished first.
  if (isComplete(cache)) return;
  throw new Error(`cannot install the servers: ${basename(installer)} ${describeExit(exit)}:\n${logTail}`);
}

async function removeAbandonedInstalls(cache: string): Promise<void> {
  const siblings = (await readdir(dirname(cache))).map((name) => join(dirname(cache), name));
  for (const attempt of siblings.filter((folder) => folder.startsWith(`${cache}.`))) {
    const changedAt = statSync(attempt, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (Date.now() - changedAt > ABANDONED_AFTER_MS) await rm(attempt, { recursive: true, force: true });
  }
}

function isComplete(prefix: string): boolean {
  return PROGRAMS.every((name) => locate(name, [join(prefix, 'bin')]));
}

function locate(name: string, folders: string[]): string | undefined {
  return folders.map((folder) => resolve(folder, name)).find(isExecutable);
}

function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}
