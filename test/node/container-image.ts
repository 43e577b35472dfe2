import { execFile } from 'node:child_process';
import { mkdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { packageRoot } from '../../tools/sandbox/servers/index.js';

const run = promisify(execFile);

/** As a container has it: a read-only root and a user who is not root. It shares the host's network, and one folder. */
const ENTER = `
root=$1 shared=$2 user=$3; shift 3
mount --bind -o ro "$root" "$root"
mount --rbind /proc "$root/proc"
mount --bind /dev/null "$root/dev/null"
mount --bind "$shared" "$root$shared"
exec unshare --map-user="\${user%:*}" --map-group="\${user#*:}" --root="$root" /usr/bin/env "$@"
`;

/** Builds Lazaret's image in `dir`, unless TEST_IMAGE names an archive that `npm run image -- --servers` has made. */
export async function findArchive(dir: string) {
  if (process.env.TEST_IMAGE) return process.env.TEST_IMAGE;
  const archive = join(dir, 'lazaret.oci.tar');
  await run(process.execPath, [join(packageRoot(), 'scripts/image/build.js'), '--servers', '--output', archive]);
  return archive;
}

/** The image, unpacked in `dir`. */
export async function findContainerImage(dir: string) {
  const archive = await findArchive(dir);
  const [layout, root] = [join(dir, 'layout'), join(dir, 'root')];
  const unpack = (file: string, to: string) =>
    mkdir(to, { recursive: true }).then(() => run('tar', ['-xf', file, '-C', to]));
  const pathOf = ({ digest }: { digest: string }) => join(layout, 'blobs', ...digest.split(':'));
  const read = async (file: string) => JSON.parse(await readFile(file, 'utf8'));
  await unpack(archive, layout);
  const manifest = await read(pathOf((await read(join(layout, 'index.json'))).manifests[0]));
  for (const layer of manifest.layers) await unpack(pathOf(layer), root);
  const { User, Env, Entrypoint } = (await read(pathOf(manifest.config))).config;

  return {
    archive,
    /** What runs the image's entry point on this machine, where it sees the folder `shared`. */
    async commandWith(shared: string): Promise<string[]> {
      for (const path of ['proc', 'dev', shared]) await mkdir(join(root, path), { recursive: true });
      await run('touch', [join(root, 'dev/null')]);
      const namespaces = ['unshare', '--map-root-user', '--mount'];
      return [...namespaces, 'sh', '-ec', ENTER, 'sh', root, shared, User, ...Env, ...Entrypoint];
    },
  };
}
