import { delimiter, join } from 'node:path';
import { packageRoot } from '../../tools/sandbox/servers/index.js';
import { findBundle, locate } from '../../tools/sandbox/servers/programs.js';

const names = ['helm', 'grpcurl', 'docker-compose'] as const;

/** The path of each program in `test/tools.yml`. */
export function findTools() {
  return findBundle({ title: 'tools', pinsFile: join(packageRoot(), 'test/tools.yml'), names }, console.error);
}

/** A program that conda-forge lacks. Without it its tests are skipped, except in CI. */
export function systemProgram(name: 'busybox' | 'chromium' | 'promtool' | 'prometheus-alertmanager') {
  const path = locate(name, (process.env.PATH ?? '').split(delimiter));
  if (path) return path;
  if (process.env.CI) throw new Error(`${name} is not on PATH`);
  console.error(`Skipping the tests that need ${name}, which is not on PATH`);
  return undefined;
}
