import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';

/** How other commands find a running sandbox. */
export interface SandboxPointer {
  pid: number;
  configFile: string;
}

/** Returns the function that takes the announcement back. */
export function announceSandbox(configFile: string): () => void {
  mkdirSync(dirname(pointerFile()), { recursive: true });
  writeFileSync(pointerFile(), JSON.stringify({ pid: process.pid, configFile }), { mode: 0o600 });
  return () => {
    if (findSandbox()?.pid === process.pid) rmSync(pointerFile(), { force: true });
  };
}

export function findSandbox(): SandboxPointer | undefined {
  try {
    const pointer = JSON.parse(readFileSync(pointerFile(), 'utf8')) as SandboxPointer;
    return isAlive(pointer.pid) && existsSync(pointer.configFile) ? pointer : undefined;
  } catch {
    return undefined;
  }
}

export function isAlive(pid: number): boolean {
  try {
    // Signal 0 only asks whether the process exists.
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

function pointerFile(): string {
  const cache = process.env.XDG_CACHE_HOME || join(homedir(), '.cache');
  return process.env.LAZARET_SANDBOX || join(cache, 'lazaret', 'sandbox.json');
}
