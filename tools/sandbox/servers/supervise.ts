import { spawn } from 'node:child_process';
import { addAbortListener } from 'node:events';
import { appendFileSync, closeSync, fstatSync, openSync, readFileSync } from 'node:fs';

export interface SuperviseOptions {
  /** Standard output and standard error are appended here. */
  logFile: string;
  env?: NodeJS.ProcessEnv;
  cwd?: string;
  /** Kills the program when it aborts. */
  stop?: AbortSignal;
}

export interface Exit {
  code: number | null;
  signal: NodeJS.Signals | null;
}

export interface Supervised {
  readonly pid: number | undefined;
  readonly running: boolean;
  readonly exited: Promise<Exit>;
  /** Sends a signal and does not wait, as for SIGHUP or SIGSTOP. */
  signal(signal: NodeJS.Signals): void;
  /** Sends a signal, SIGKILL by default, and waits for the exit. */
  kill(signal?: NodeJS.Signals): Promise<Exit>;
  /** What this process has written, or only its last lines. */
  logs(lastLines?: number): string;
}

// The shell becomes the program and leaves a watcher on our end of its stdin. That pipe closes when the program
// exits, or when we do, even by SIGKILL. The watcher then kills the whole process group, itself included.
const LIFELINE = `
exec 3<&0 </dev/null
(read -r _ <&3; kill -s KILL 0) &
exec "$@" 3<&-
`;

/** Starts a program that cannot outlive this process. Having a group of its own, it does not see Ctrl-C. */
export function supervise(program: string, args: string[], { logFile, env, cwd, stop }: SuperviseOptions): Supervised {
  stop?.throwIfAborted();
  const log = openSync(logFile, 'a');
  const earlierBytes = fstatSync(log).size;
  const child = spawn('/bin/sh', ['-c', LIFELINE, 'sh', program, ...args], {
    detached: true,
    stdio: ['pipe', log, log],
    env,
    cwd,
  });
  closeSync(log);

  const stopping = stop && addAbortListener(stop, () => child.kill('SIGKILL'));
  let running = true;
  const exited = new Promise<Exit>((resolve) => {
    child.on('exit', (code, signal) => resolve({ code, signal }));
    child.on('error', (error) => {
      appendFileSync(logFile, `${error.message}\n`);
      resolve({ code: 127, signal: null });
    });
  }).finally(() => {
    running = false;
    stopping?.[Symbol.dispose]();
  });

  return {
    pid: child.pid,
    get running() {
      return running;
    },
    exited,
    signal: (signal) => void child.kill(signal),
    kill(signal = 'SIGKILL') {
      child.kill(signal);
      return exited;
    },
    logs(lastLines) {
      const text = readFileSync(logFile).subarray(earlierBytes).toString();
      return lastLines ? text.trimEnd().split('\n').slice(-lastLines).join('\n') : text;
    },
  };
}

export function describeExit({ code, signal }: Exit): string {
  return signal ? `was killed by ${signal}` : `exited with status ${code}`;
}
