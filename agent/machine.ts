import { readFile } from 'node:fs/promises';
import { uptime } from 'node:os';
import { join } from 'node:path';
import type { Machine } from './monitor.js';
import { valueIn } from './sysfs.js';

export async function readMachine(node: string, proc: string): Promise<Machine> {
  const file = join(proc, 'sys/kernel/random/boot_id');
  const bootId = await readFile(file, 'utf8').then(
    (text) => text.trim(),
    (error: Error) => Promise.reject(new Error(`cannot read the boot ID (--proc): ${error.message}`)),
  );
  if (!/^\S{1,64}$/.test(bootId)) throw new Error(`${file} (--proc) holds no boot ID`);
  const seconds = parseFloat((await valueIn(proc, 'uptime')) ?? '') || uptime();
  return { node, bootId, bootedAt: Date.now() - 1000 * seconds };
}
