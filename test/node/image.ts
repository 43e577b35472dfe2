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

/** The folder with the guest's kernel, initrd and disk. It is built once for each recipe and kubelet. */
export async function findGuestImage(log: (line: string) => void): Promise<string> {
  requirePackages();
  const pinsFile = join(packageRoot(), 'environment.yml');
  const { kubelet } = await findBundle({ title: 'servers', pinsFile, names: ['kubelet'] }, log);
  const caches = resolve(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'lazaret');
  const cache = join(caches, `guest-${await hashRecipe(kubelet)}`);
  if (!existsSync(cache)) {
    log(`Building the guest into ${cache} (once, about 600 MB)`);
    await build(kubelet, cache);
  }
  return cache;
}

function requirePackages() {
  const missing = Object.entries(PACKAGE_OF).flatMap(([program, name]) => (locate(program, PATH) ? [] : [name]));
  if (missing.length === 0) return;
  throw new Error(`the guest needs a Debian host with these packages: sudo apt-get install ${missing.join(' ')}`);
}

async function hashRecipe(kubelet: string) {
  const hash = createHash('sha256').update(await readFile(kubelet));
  for (const name of (await readdir(RECIPE, { recursive: true })).sort()) {
    const file = join(RECIPE, name);
    if ((await stat(file)).isFile()) hash.update(name).update(await readFile(file));
  }
  return hash.digest('hex').slice(0, 12);
}

async function build(kubelet: string, cache: string) {
  await mkdir(dirname(cache), { recursive: true });
  const attempt = await mkdtemp(`${cache}.`);
  const child = supervise(join(RECIPE, 'build'), [kubelet, attempt], {
    logFile: join(attempt, 'build.log'),
    env: { ...process.env, PATH: PATH.join(delimiter) },
  });
  const exit = await child.exited;
  if (exit.code === 0) return rename(attempt, cache);
  throw new Error(`cannot build the guest in ${attempt}: the script ${describeExit(exit)}:\n${child.logs(20)}`);
}
