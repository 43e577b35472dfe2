import { existsSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Figures } from './figures.js';

const MS_PER_TICK = 10;
const CHILDREN = `/proc/self/task/${process.pid}/children`;

/** A process's processor time in milliseconds, without that of its children. */
export function cpuOf(pid: string | number) {
  const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
  const [user = 0, system = 0] = stat
    .slice(stat.lastIndexOf(')') + 2)
    .split(' ')
    .slice(11, 13)
    .map(Number);
  return (user + system) * MS_PER_TICK;
}

export function peakMegabytesOf(pid: string | number) {
  return (Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) * 1024) / 1e6;
}

/** Starts counting. The function that it returns gives each program's processor time since then, per unit of work. */
export function countCpu() {
  const before = byProgram(cpuOf);
  return (units: number) => {
    const used = Object.entries(byProgram(cpuOf)).map(([program, ms]) => [
      program,
      (ms - (before[program] ?? 0)) / units,
    ]);
    return withTotal(Object.fromEntries(used));
  };
}

/** Waits until the servers have digested the set-up, which is when they use under a fifth of a core. */
export async function untilQuiet() {
  const INTERVAL_MS = 500;
  for (let tries = 0; tries < 120; tries++) {
    const used = countCpu();
    await sleep(INTERVAL_MS);
    if (used(INTERVAL_MS).all < 0.2) return;
  }
}

export function peakResidentMegabytes() {
  return byProgram(peakMegabytesOf);
}

export function withTotal(used: Figures) {
  return { ...used, all: Object.values(used).reduce((sum, value) => sum + value, 0) };
}

export function labelled(label: string, used: Figures, unit = 'ms') {
  return Object.fromEntries(Object.entries(used).map(([program, value]) => [`${label}, ${program}, ${unit}`, value]));
}

/** Sums a reading over the processes that this one has started. Empty except on Linux. */
function byProgram(read: (pid: string) => number) {
  const pids = existsSync(CHILDREN) ? readFileSync(CHILDREN, 'utf8').split(' ').filter(Boolean) : [];
  const sums: Figures = {};
  for (const pid of pids) {
    const program = programOf(readFileSync(`/proc/${pid}/cmdline`, 'utf8').split('\0'));
    // esbuild is the benchmark's own compiler.
    if (program && program !== 'esbuild') sums[program] = (sums[program] ?? 0) + read(pid);
  }
  return sums;
}

function programOf([path = '', ...args]: string[]) {
  if (path === process.execPath) return args.includes('ingest') ? 'ingest' : 'worker';
  return basename(path).replace(/^(etcd|kube-.*)$/, 'kubernetes');
}
