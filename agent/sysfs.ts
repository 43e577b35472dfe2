/** Reads that do not throw, since devices come and go. They go one at a time: a sick device can keep one waiting. */
import { readdir, readFile, readlink } from 'node:fs/promises';
import { basename, join } from 'node:path';

export function valueIn(...path: string[]): Promise<string | undefined> {
  return readFile(join(...path), 'utf8').then(
    (text) => text.trim(),
    () => undefined,
  );
}

export function namesIn(...path: string[]): Promise<string[]> {
  return readdir(join(...path)).catch(() => []);
}

/** The name of what a link points to. */
export function targetOf(...path: string[]): Promise<string | undefined> {
  return readlink(join(...path)).then(basename, () => undefined);
}
