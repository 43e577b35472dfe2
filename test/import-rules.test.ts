import { spawnSync } from 'node:child_process';
import { copyFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { packageRoot } from '../platform/package-root.js';

const SOURCES = {
  'tsconfig.json': '{}',
  'core/hen.ts': "import type { Egg } from './egg.js'; export interface Hen { lays: Egg }",
  'core/egg.ts': "import type { Hen } from './hen.js'; export interface Egg { from: Hen }",
  'core/reads.ts': "import 'node:fs';",
  'platform/upward.ts': "import '../worker/top.js';",
  'worker/top.ts': "import '../core/hen.js';",
};

test('the import rules refuse a circle of types, a wrong layer and I/O in core, and allow a right layer', () => {
  const cwd = mkdtempSync(join(tmpdir(), 'lazaret-imports-'));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  copyFileSync(join(packageRoot(), '.dependency-cruiser.cjs'), join(cwd, '.dependency-cruiser.cjs'));
  for (const [file, text] of Object.entries(SOURCES)) {
    mkdirSync(dirname(join(cwd, file)), { recursive: true });
    writeFileSync(join(cwd, file), text);
  }

  const depcruise = join(packageRoot(), 'node_modules/.bin/depcruise');
  const { status, stdout } = spawnSync(depcruise, ['*/*.ts'], {
    cwd,
    encoding: 'utf8',
    env: { PATH: process.env.PATH },
  });
  expect(stdout.match(/(?<=error )[\w-]+: \S+/g)?.sort()).toEqual([
    'core-has-no-io: core/reads.ts',
    expect.stringMatching(/^no-circles: core\/(egg|hen)\.ts$/),
    'platform-layer: platform/upward.ts',
  ]);
  expect(status).not.toBe(0);
});
