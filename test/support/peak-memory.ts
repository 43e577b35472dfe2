import { readFile } from 'node:fs/promises';

/** The most that a process has had resident. Linux only. */
export async function peakMegabytes({ pid }: { pid?: number }) {
  const [, peakKiB] = /VmHWM:\s*(\d+)/.exec(await readFile(`/proc/${pid}/status`, 'utf8')) ?? [];
  return Math.round((Number(peakKiB) * 1024) / 1e6);
}
