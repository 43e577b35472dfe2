// Installs dependencies and builds, each only when its inputs changed. Plain JavaScript: it runs before `npm ci`.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

async function whenChanged(stampFile, inputs, title, work) {
  const hash = createHash('sha256');
  for (const file of inputs) hash.update(file).update(readFileSync(file));
  const stamp = hash.digest('hex');
  if (existsSync(stampFile) && readFileSync(stampFile, 'utf8') === stamp) return;
  console.error(title);
  await work();
  writeFileSync(stampFile, stamp);
}

function run(program, ...args) {
  try {
    execFileSync(program, args, { stdio: ['ignore', 2, 2] });
  } catch (error) {
    console.error(`${[program, ...args].join(' ')} failed`);
    process.exit(error.status ?? 1);
  }
}

async function bundleWorkflows() {
  const { bundleWorkflowCode, DefaultLogger } = await import('@temporalio/worker');
  const workflowsPath = join(process.cwd(), 'dist/workflows/index.js');
  const preloadModules = [join(process.cwd(), 'dist/workflows/preload.js')];
  const { code } = await bundleWorkflowCode({ workflowsPath, preloadModules, logger: new DefaultLogger('ERROR') });
  writeFileSync('dist/workflow-bundle.js', code);
}

const files = JSON.parse(readFileSync('tsconfig.json', 'utf8'))
  .include.filter((folder) => existsSync(folder))
  .flatMap((folder) => readdirSync(folder, { recursive: true }).map((file) => join(folder, file)))
  .filter((file) => /\.(tsx?|css|html|svg)$/.test(file));
const isOfPage = (file) => file.startsWith('server/console/app/');
const sources = files.filter((file) => !isOfPage(file));

/** The compiler leaves the output of a deleted source, and a deleted command would still be offered. */
function removeStaleOutput() {
  for (const file of readdirSync('dist', { recursive: true })) {
    const stem = /^(.+\/.+?)\.(js|js\.map|d\.ts)$/.exec(file)?.[1];
    if (stem && !file.startsWith('console/') && !existsSync(`${stem}.ts`)) rmSync(join('dist', file));
  }
}

// npm also runs this as `prepare` after its own install, which is how a package from a git URL gets built.
const { npm_command: npmCommand, npm_config_omit: omitted = '', NODE_ENV } = process.env;
const afterInstall = npmCommand === 'ci' || npmCommand === 'install';
const hasCompiler = existsSync('node_modules/typescript');
if (afterInstall && !hasCompiler && (omitted.includes('dev') || NODE_ENV === 'production')) process.exit(0);

await whenChanged('node_modules/.installed', ['package-lock.json'], 'Installing dependencies', () => {
  if (afterInstall && hasCompiler) return;
  run('npm', 'ci', '--include=dev', '--global=false', '--no-audit', '--no-fund', '--loglevel=error');
});
await whenChanged('dist/.built', ['package-lock.json', 'tsconfig.json', ...sources], 'Building', async () => {
  run(process.execPath, 'node_modules/typescript/bin/tsc', '--noCheck', '--incremental');
  removeStaleOutput();
  chmodSync('dist/cli/main.js', 0o755);
});
const workflowSources = sources.filter((file) => /^(workflows|contract)\//.test(file));
await whenChanged('dist/.bundled', ['package-lock.json', ...workflowSources], 'Bundling workflows', bundleWorkflows);
const pageSources = files.filter((file) => isOfPage(file) || file.startsWith('core/'));
await whenChanged('dist/.console', ['package-lock.json', ...pageSources], 'Bundling the console', async () => {
  const { bundleConsole } = await import('./bundle-console.js');
  await bundleConsole();
});
