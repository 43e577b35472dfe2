// Builds the container image with no container engine, as an OCI archive that containerd, Docker and skopeo read.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { gzipSync } from 'node:zlib';

const inCheckout = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const { version } = JSON.parse(readFileSync(inCheckout('package.json'), 'utf8'));

const USAGE = 'Usage: npm run image -- [--tag REPOSITORY:TAG] [--output FILE] [--servers]';
const MEDIA = 'application/vnd.oci.image';
const PLATFORM = { os: 'linux', architecture: process.arch === 'x64' ? 'amd64' : process.arch };
/** A new release of Lazaret changes only the second. */
const LAYERS = [['--anchored', '--exclude=./opt/lazaret', '.'], ['./opt/lazaret']];
/** The same files then give the same digest. */
const PLAIN_TAR = ['--sort=name', '--mtime=@0', '--owner=0', '--group=0', '--numeric-owner', '--hard-dereference'];

const digestOf = (bytes) => `sha256:${createHash('sha256').update(bytes).digest('hex')}`;
const pathOf = ({ digest }) => `blobs/${digest.replace(':', '/')}`;
const megabytes = (bytes) => `${Math.round(bytes / 1e6)} MB`;

/** How a container is started, as the Dockerfile's last stage says. */
function runtimeConfig() {
  const stage = readFileSync(inCheckout('Dockerfile'), 'utf8')
    .split(/^FROM /m)
    .at(-1);
  const wordsOf = (instruction) => new RegExp(`^${instruction} (.+)$`, 'm').exec(stage)[1];
  const ports = wordsOf('EXPOSE').split(' ');
  return {
    Env: wordsOf('ENV').split(' '),
    User: wordsOf('USER'),
    ExposedPorts: Object.fromEntries(ports.map((port) => [`${port}/tcp`, {}])),
    Entrypoint: JSON.parse(wordsOf('ENTRYPOINT')),
    Cmd: JSON.parse(wordsOf('CMD')),
  };
}

/** The kubelet looks an image up by its full name. */
function fullName(tag) {
  if (!tag.includes('/')) return `docker.io/library/${tag}`;
  return /^(localhost|[^/]*[.:][^/]*)\//.test(tag) ? tag : `docker.io/${tag}`;
}

/** Returns the size of the layers, unpacked. */
function writeLayout(layout, root, tag) {
  mkdirSync(join(layout, 'blobs/sha256'), { recursive: true });
  const addBlob = (type, bytes) => {
    const blob = { mediaType: `${MEDIA}.${type}`, digest: digestOf(bytes), size: bytes.length };
    writeFileSync(join(layout, pathOf(blob)), bytes);
    return blob;
  };
  const addJson = (type, value) => addBlob(`${type}.v1+json`, JSON.stringify(value));

  const tars = LAYERS.map((files) =>
    execFileSync('tar', ['-cC', root, ...PLAIN_TAR, ...files], { maxBuffer: Infinity }),
  );
  const layers = tars.map((tar) => addBlob('layer.v1.tar+gzip', gzipSync(tar)));
  const rootfs = { type: 'layers', diff_ids: tars.map(digestOf) };
  const config = addJson('config', { ...PLATFORM, config: runtimeConfig(), rootfs });
  const manifest = addJson('manifest', { schemaVersion: 2, mediaType: `${MEDIA}.manifest.v1+json`, config, layers });
  const annotations = {
    'io.containerd.image.name': fullName(tag),
    'org.opencontainers.image.ref.name': tag.split(':').at(-1),
  };
  const files = {
    'oci-layout': { imageLayoutVersion: '1.0.0' },
    'index.json': { schemaVersion: 2, manifests: [{ ...manifest, platform: PLATFORM, annotations }] },
    // For docker load.
    'manifest.json': [{ Config: pathOf(config), RepoTags: [tag], Layers: layers.map(pathOf) }],
  };
  for (const [name, content] of Object.entries(files)) writeFileSync(join(layout, name), JSON.stringify(content));
  return tars.reduce((sum, tar) => sum + tar.length, 0);
}

const scratch = mkdtempSync(join(tmpdir(), 'lazaret-image-'));
try {
  const { tag, output, servers, help } = parseArgs({
    options: {
      tag: { type: 'string', default: `lazaret:${version}` },
      output: { type: 'string', default: `lazaret-${version}.oci.tar` },
      servers: { type: 'boolean' },
      help: { type: 'boolean' },
    },
  }).values;
  if (!/^[a-z0-9][a-z0-9._:/-]*:\w[\w.-]*$/.test(tag)) throw new Error(`${tag} is not REPOSITORY:TAG`);
  if (help) console.log(USAGE);
  else {
    const [root, layout] = [join(scratch, 'root'), join(scratch, 'layout')];
    // A file that cannot be written should not show only after the build.
    writeFileSync(output, '', { flag: 'a' });
    execFileSync(inCheckout('scripts/image/assemble'), [root, ...(servers ? ['--servers'] : [])], {
      stdio: ['ignore', 2, 2],
    });
    const unpacked = writeLayout(layout, root, tag);
    const members = ['oci-layout', 'index.json', 'manifest.json', 'blobs'];
    execFileSync('tar', ['--force-local', '-cf', output, '-C', layout, ...PLAIN_TAR, ...members]);
    console.log(`${output}: ${fullName(tag)}, ${megabytes(statSync(output).size)}, ${megabytes(unpacked)} unpacked`);
  }
} catch (error) {
  console.error(`${error.message}\n${USAGE}`);
  process.exitCode = 1;
} finally {
  rmSync(scratch, { recursive: true });
}
