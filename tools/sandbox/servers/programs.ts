import { createHash } from 'node:crypto';
import { accessSync, constants, statSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, readFile, rename, rm, symlink } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, delimiter, dirname, join, resolve } from 'node:path';
import { parse } from 'yaml';
import { packageRoot } from '../../../platform/package-root.js';
import { describeExit, supervise, type SuperviseOptions } from './supervise.js';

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

/** Programs that one conda environment file provides. */
export interface Bundle<Name extends string> {
  title: string;
  pinsFile: string;
  names: readonly Name[];
}

export function findPrograms(log?: (line: string) => void, env = process.env, stop?: AbortSignal): Promise<Programs> {
  return findBundle(
    { title: 'servers', pinsFile: join(packageRoot(), 'environment.yml'), names: PROGRAMS },
    log,
    env,
    stop,
  );
}

/** Takes each program from PATH, else from a cache of the pinned versions, which it fills if need be. */
export async function findBundle<Name extends string>(
  bundle: Bundle<Name>,
  log?: (line: string) => void,
  env = process.env,
  stop?: AbortSignal,
): Promise<Record<Name, string>> {
  const { title, names } = bundle;
  const pinned = await readFile(bundle.pinsFile, 'utf8');
  const hash = createHash('sha256').update(pinned).digest('hex').slice(0, 12);
  const cache = resolve(env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'lazaret', `${title}-${hash}`);
  const path = (env.PATH ?? '').split(delimiter).filter(Boolean);
  const folders = [...path, join(cache, 'bin')];

  const missing = names.filter((name) => !locate(name, folders));
  if (missing.length > 0) {
    const pins = parse(pinned) as Pins;
    const installer = INSTALLERS.map((name) => locate(name, path)).find(Boolean);
    if (!installer) {
      throw new Error(
        `the sandbox needs ${missing.join(', ')}. Put them on PATH, or install micromamba, mamba or conda, ` +
          `and it will fetch ${pins.dependencies.join(' ')} from conda-forge`,
      );
    }
    log?.(`Installing the ${title} into ${cache} with ${basename(installer)} (once, up to 2 GB)`);
    await install(bundle, installer, pins, cache, { env, stop });
  }
  return Object.fromEntries(names.map((name) => [name, locate(name, folders)])) as Record<Name, string>;
}

/** An environment cannot be moved. So it is built in a folder of its own, and `cache` becomes a link to it at the end. */
async function install(
  { title, names }: Bundle<string>,
  installer: string,
  pins: Pins,
  cache: string,
  options: Pick<SuperviseOptions, 'env' | 'stop'>,
): Promise<void> {
  const isComplete = (folder: string): boolean => names.every((name) => locate(name, [join(folder, 'bin')]));
  await mkdir(dirname(cache), { recursive: true });
  await removeAbandonedInstalls(cache);
  const attempt = await mkdtemp(`${cache}.`);
  const prefix = join(attempt, 'env');
  const channels = pins.channels.flatMap((channel) => ['--channel', channel]);
  const args = ['create', '--yes', '--prefix', prefix, '--override-channels', ...channels, ...pins.dependencies];
  const child = supervise(installer, args, { logFile: join(attempt, 'install.log'), ...options });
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
  throw new Error(`cannot install the ${title}: ${basename(installer)} ${describeExit(exit)}:\n${logTail}`);
}

async function removeAbandonedInstalls(cache: string): Promise<void> {
  const siblings = (await readdir(dirname(cache))).map((name) => join(dirname(cache), name));
  for (const attempt of siblings.filter((folder) => folder.startsWith(`${cache}.`))) {
    const changedAt = statSync(attempt, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (Date.now() - changedAt > ABANDONED_AFTER_MS) await rm(attempt, { recursive: true, force: true });
  }
}

export function locate(name: string, folders: string[]): string | undefined {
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
