import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DELIBERATE, SETTINGS } from '../../../nvsentinel/compare/causes.js';
import { packageRoot } from '../../../platform/package-root.js';

const sections = readFileSync(join(packageRoot(), 'docs/nvsentinel-compare.md'), 'utf8').split(/^## /m);

test.for([
  ['Deliberate differences', DELIBERATE],
  ['Settings', SETTINGS],
] as const)('the table under "%s" has a row for each code, and no other', ([title, causes]) => {
  const section = sections.find((text) => text.startsWith(`${title}\n`)) ?? '';
  const rows = section
    .split('\n')
    .filter((line) => line.startsWith('|'))
    .slice(2);
  expect(rows.map((row) => /^\| `(.*?)`/.exec(row)?.[1])).toEqual(Object.keys(causes));
});
