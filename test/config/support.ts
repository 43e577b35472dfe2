import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { ConfigError } from '../../config/errors.js';

export function scratchFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'lazaret-config-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

export function saved(content: string | Buffer, name = 'lazaret.yaml'): string {
  const file = join(scratchFolder(), name);
  writeFileSync(file, content);
  return file;
}

/** The message of the `ConfigError` that loading must throw. */
export function refusalOf(load: () => unknown): string {
  try {
    load();
  } catch (error) {
    if (error instanceof ConfigError) return error.message;
    throw error;
  }
  throw new Error('The config was accepted.');
}

export function pathsIn(value: unknown): string[][] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, item]) => [[key], ...pathsIn(item).map((path) => [key, ...path])]);
}

export function withValueAt(original: object, path: string[], value: unknown): object {
  const copy = structuredClone(original);
  path.slice(0, -1).reduce((parent, key) => parent[key], copy)[path.at(-1) as string] = value;
  return copy;
}
