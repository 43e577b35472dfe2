import { existsSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const MS_PER_TICK = 10;
const CHILDREN = `/proc/self/task/${process.pid}/children`;

/** Processor time in milliseconds, by program, of what this process has started. Empty except on Linux. */
function cpuSoFar() {
  const pids = existsSync(CHILDREN) ? readFileSync(CHILDREN, 'utf8').split(' ').filter(Boolean) : [];
  const used = new Map<string, number>();
  for (const pid of pids) {
    const [, program = '', rest = ''] = /\((.*)\) (.*)/.exec(readFileSync(`/proc/${pid}/stat`, 'utf8')) ?? [];
    const [user = 0, system = 0] = rest.split(' ').slice(11, 13).map(Number);
    used.set(program, (used.get(program) ?? 0) + (user + system) * MS_PER_TICK);
  }
  return used;
}

/** Starts counting. The function that it returns gives each program's processor time since then, per unit of work. */
export function countCpu() {
  const before = cpuSoFar();
  return (units: number) => {
    const now = cpuSoFar();
    const since = (...programs: string[]) =>
      programs.reduce((sum, program) => sum + (now.get(program) ?? 0) - (before.get(program) ?? 0), 0) / units;
    return {
      worker: since('node'),
      temporal: since('temporal'),
      mongodb: since('mongod'),
      kubernetes: since('etcd', 'kube-apiserver', 'kube-controller', 'kube-scheduler'),
      all: since(...now.keys()),
    };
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

export function peakResidentMegabytes(pid: number | undefined) {
  return (Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) * 1024) / 1e6;
}

export function labelled(label: string, used: Record<string, number>) {
  return Object.fromEntries(Object.entries(used).map(([program, ms]) => [`${label}, ${program}, ms`, ms]));
}
