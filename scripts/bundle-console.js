// Bundles the console's page into dist/console, which `serve` hands out.
import { build } from 'esbuild';
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve, sep } from 'node:path';

const SOURCE = 'server/console/app';
const TARGET = 'dist/console';

/** The page shares helpers with `core/`, whose files also hold some that need Node. Those are shaken out. */
const withoutNode = {
  name: 'without-node',
  setup({ onResolve }) {
    onResolve({ filter: /^node:/ }, () => ({ external: true, sideEffects: false }));
    onResolve({ filter: /^\.\.?\/.*\.js$/ }, ({ path, resolveDir }) => {
      const source = resolve(resolveDir, path.replace(/js$/, 'ts'));
      return source.startsWith(resolve('core') + sep) ? { path: source, sideEffects: false } : undefined;
    });
  },
};

export async function bundleConsole() {
  rmSync(TARGET, { recursive: true, force: true });
  const { metafile } = await build({
    entryPoints: ['main.tsx', 'index.html', 'icon.svg'].map((file) => join(SOURCE, file)),
    outdir: TARGET,
    assetNames: '[name]',
    loader: { '.html': 'copy', '.svg': 'copy', '.woff2': 'file' },
    plugins: [withoutNode],
    bundle: true,
    minify: true,
    format: 'esm',
    target: 'es2023',
    metafile: true,
    logLevel: 'warning',
  });
  const missing = Object.values(metafile.outputs).flatMap(({ imports }) => imports.filter(({ external }) => external));
  if (missing.length > 0) throw new Error(`the console uses ${missing[0].path}, which a browser does not have`);
  writeFileSync(join(TARGET, 'licenses.txt'), licensesOf(Object.keys(metafile.inputs)));
}

/** The package ships these libraries inside the bundle, so it must ship their notices. */
function licensesOf(inputs) {
  const folders = new Set(inputs.flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []));
  return [...folders]
    .sort()
    .map((folder) => {
      const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
      const notices = readdirSync(folder).filter((file) => /^licen[cs]e/i.test(file));
      const texts = notices.map((file) => readFileSync(join(folder, file), 'utf8').trim());
      return [`${name} ${version} (${license})`, ...texts].join('\n\n');
    })
    .join(`\n\n${'-'.repeat(80)}\n\n`);
}
