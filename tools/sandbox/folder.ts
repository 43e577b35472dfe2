import { lstat, mkdtemp, readdir, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { isAlive } from './pointer.js';

const NAME = /^lazaret-sandbox-(\d+)-\w{6}$/;

/** A new folder for one sandbox's data. Those that killed sandboxes left behind are removed first. */
export async function createFolder(): Promise<string> {
  for (const name of await readdir(tmpdir())) {
    const pid = NAME.exec(name)?.[1];
    if (!pid || isAlive(Number(pid))) continue;
    const folder = join(tmpdir(), name);
    const owner = await lstat(folder).catch(() => undefined);
    if (owner?.uid === process.getuid?.()) await removeFolder(folder);
  }
  return mkdtemp(join(tmpdir(), `lazaret-sandbox-${process.pid}-`));
}

export function removeFolder(folder: string): Promise<void> {
  return rm(folder, { recursive: true, force: true, maxRetries: 3 });
}
