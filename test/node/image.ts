import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, readFile, rename, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { describeExit, packageRoot, supervise } from '../../tools/sandbox/servers/index.js';
import { findBundle, locate } from '../../tools/sandbox/servers/programs.js';

const RECIPE = join(packageRoot(), 'test/node/guest');
const PATH = [...(process.env.PATH ?? '').split(delimiter), '/usr/sbin', '/sbin'];

/** The programs that the host needs, and the Debian package of each. */
const PACKAGE_OF = {
  'qemu-system-x86_64': 'qemu-system-x86',
  socat: 'socat',
  mmdebstrap: 'mmdebstrap',
  cpio: 'cpio',
  depmod: 'kmod',
  mke2fs: 'e2fsprogs',
  ...(process.getuid?.() !== 0 && { newuidmap: 'uidmap' }),
};

/** The folder with the guest's kernel, initrd and disk. It is built once for each recipe and set of programs. */
export async function findGuestImage(log: (line: string) => void): Promise<string> {
  requirePackages();
  const bundles = [
    { title: 'servers', pinsFile: join(packageRoot(), 'environment.yml'), names: ['kubelet', 'kube-proxy'] },
    { title: 'dns', pinsFile: join(packageRoot(), 'test/node/programs.yml'), names: ['coredns'] },
  ];
  const programs: string[] = [];
  for (const bundle of bundles) programs.push(...Object.values(await findBundle(bundle, log)));
  const caches = resolve(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'lazaret');
  const cache = join(caches, `guest-${await hashRecipe(programs)}`);
  if (!existsSync(cache)) {
    log(`Building the guest into ${cache} (once, about 600 MB)`);
    await build(programs, cache);
  }
  return cache;
}

function requirePackages() {
  const missing = Object.entries(PACKAGE_OF).flatMap(([program, name]) => (locate(program, PATH) ? [] : [name]));
  if (missing.length === 0) return;
  throw new Error(`the guest needs a Debian host with these packages: sudo apt-get install ${missing.join(' ')}`);
}

async function hashRecipe(programs: string[]) {
  const hash = createHash('sha256');
  for (const program of programs) hash.update(await readFile(program));
  for (const name of (await readdir(RECIPE, { recursive: true })).sort()) {
    const file = join(RECIPE, name);
    if ((await stat(file)).isFile()) hash.update(name).update(await readFile(file));
  }
  return hash.digest('hex').slice(0, 12);
}

async function build(programs: string[], cache: string) {
  await mkdir(dirname(cache), { recursive: true });
  const attempt = await mkdtemp(`${cache}.`);
  await runScript(join(RECIPE, 'build'), [attempt, ...programs], join(attempt, 'build.log'));
  await rename(attempt, cache);
}

/** Makes the disk of the guest's container images: BusyBox, and those in `archive`. */
export function importImages(image: string, disk: string, archive?: string) {
  const script = join(packageRoot(), 'test/node/import-images');
  return runScript(script, [image, disk, ...(archive ? [archive] : [])], `${disk}.log`);
}

async function runScript(script: string, args: string[], logFile: string) {
  const child = supervise(script, args, { logFile, env: { ...process.env, PATH: PATH.join(delimiter) } });
  const exit = await child.exited;
  if (exit.code !== 0) throw new Error(`${script} ${describeExit(exit)}; see ${logFile}:\n${child.logs(20)}`);
}
