import { spawn, type ChildProcess } from 'node:child_process';
import { lstat } from 'node:fs/promises';
import { join } from 'node:path';

export interface SmiOptions {
  program: string;
  /** Folders in which the driver may be installed, as a root of its own. The first that has the program is used. */
  roots: string[];
  timeout: number;
}

/** The exit status, or why there is none. */
export type Ending = number | 'hung' | 'absent';

/** Runs nvidia-smi, and never waits for it past the timeout. One that is stuck in the driver survives even SIGKILL. */
export class NvidiaSmi {
  private child?: ChildProcess;

  constructor(private readonly options: SmiOptions) {}

  /** `take` gets both of its outputs as they come. While an earlier one is stuck, no other is started. */
  async run(args: string[], take: (piece: string, isError: boolean) => void): Promise<Ending> {
    if (this.child) return 'hung';
    const [program = '', ...leading] = await this.command();
    const child = spawn(program, [...leading, ...args], { stdio: ['ignore', 'pipe', 'pipe'], detached: true });
    this.child = child;
    child.stdout.setEncoding('utf8').on('data', (piece: string) => take(piece, false));
    child.stderr.setEncoding('utf8').on('data', (piece: string) => take(piece, true));
    return new Promise((resolve) => {
      const timer = setTimeout(() => {
        this.abandon();
        resolve('hung');
      }, this.options.timeout).unref();
      const end = (ending: Ending): void => {
        clearTimeout(timer);
        if (this.child === child) this.child = undefined;
        resolve(ending);
      };
      child.once('close', (status) => end(status ?? 1));
      child.once('error', (error: NodeJS.ErrnoException) => {
        take(error.message, true);
        end(error.code === 'ENOENT' ? 'absent' : 1);
      });
    });
  }

  /** Kills the running one with all that it has started, and lets go of it. */
  abandon(): void {
    const { child } = this;
    if (!child?.pid) return;
    try {
      process.kill(-child.pid, 'SIGKILL');
    } catch {
      // It has just ended.
    }
    child.stdout?.destroy();
    child.stderr?.destroy();
    child.unref();
  }

  private async command(): Promise<string[]> {
    const { program, roots } = this.options;
    const path = program.includes('/') ? program : `/usr/bin/${program}`;
    for (const root of roots) if (await lstat(join(root, path)).catch(() => false)) return ['chroot', root, path];
    return [program];
  }
}
