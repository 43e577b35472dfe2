import { join } from 'node:path';
import type { ProgramName, Programs } from './programs.js';
import { untilReady } from './readiness.js';
import { supervise, type Supervised } from './supervise.js';

export type ServerName = Exclude<ProgramName, 'kubectl'>;

export interface ServerSpec {
  name: ServerName;
  /** Each is passed as `--flag`. */
  flags: string[];
  subcommand?: string[];
  isReady(child: Supervised): Promise<boolean>;
}

/** Settings meant for a real deployment must not reach the sandbox's servers. */
const FOREIGN_SETTING = /^(ETCD|TEMPORAL|KUBERNETES)_/;

/** One server, which keeps its ports and data from one start to the next. */
export class Server {
  private child?: Supervised;

  constructor(
    private readonly spec: ServerSpec,
    private readonly programs: Programs,
    private readonly dir: string,
    private readonly stop?: AbortSignal,
  ) {}

  async start(): Promise<void> {
    const { name, subcommand = [], flags } = this.spec;
    const child = supervise(this.programs[name], [...subcommand, ...flags.map((flag) => `--${flag}`)], {
      logFile: join(this.dir, 'logs', `${name}.log`),
      env: Object.fromEntries(Object.entries(process.env).filter(([key]) => !FOREIGN_SETTING.test(key))),
      cwd: this.dir,
      stop: this.stop,
    });
    this.child = child;
    await untilReady(name, child, () => this.spec.isReady(child));
  }

  async kill(): Promise<void> {
    await this.child?.kill();
  }
}
