import { execFile } from 'node:child_process';
import { rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringify } from 'yaml';
import {
  answersOk,
  freePort,
  LOOPBACK,
  packageRoot,
  supervise,
  untilReady,
  type Supervised,
} from '../../tools/sandbox/servers/index.js';
import type { Role } from './chart.js';

export type Config = Record<string, unknown>;

export interface ServeOptions {
  role?: Role;
  env?: NodeJS.ProcessEnv;
  /** False returns the process without waiting for `/readyz`. */
  wait?: boolean;
  /** The folder of another release, which is built. */
  release?: string;
  /** What to run in place of this release's `lazaret`, such as its image. */
  command?: string[];
}

export interface Serve extends Supervised {
  url: string;
  grpcAddress: string;
  role: Role;
}

export interface CliResult {
  code: number;
  stdout: string;
  stderr: string;
}

const mainOf = (release: string) => join(release, 'dist/cli/main.js');
export const MAIN = mainOf(packageRoot());
const CLI_TIMEOUT_MS = 100_000;
/** The developer's own settings must not reach the product under test. */
const OUTSIDE_SETTING = /^(LAZARET_|OTEL_|TEMPORAL_|MONGODB_URI$|KUBECONFIG$)/;
export const CLEAN_ENV = Object.fromEntries(Object.entries(process.env).filter(([key]) => !OUTSIDE_SETTING.test(key)));

/** The built `lazaret` command, with one config file and any number of `serve` processes. */
export class Lazaret {
  readonly configFile: string;
  readonly serves: Serve[] = [];
  private started = 0;

  constructor(
    private readonly dir: string,
    /** The sections of the config that lead to this rig's servers. */
    private readonly wiring: Record<string, Config> & { listen: { http: string; grpc: string } },
    readonly kubeconfigs: Record<Role, string>,
  ) {
    this.configFile = join(dir, 'lazaret.yaml');
  }

  async writeConfig(config: Config) {
    const wired = Object.entries(this.wiring).map(([key, section]) => [
      key,
      { ...section, ...(config[key] as Config) },
    ]);
    await writeFile(`${this.configFile}.new`, stringify({ ...config, ...Object.fromEntries(wired) }));
    await rename(`${this.configFile}.new`, this.configFile);
  }

  async startServe({ role = 'all', env, wait = true, release, command }: ServeOptions = {}): Promise<Serve> {
    const number = ++this.started;
    const listen = number === 1 ? this.wiring.listen : await freeListeners();
    const [program = '', ...start] = command ?? [process.execPath, release ? mainOf(release) : MAIN];
    const child = supervise(program, [...start, 'serve', '--config', this.configFile, '--role', role], {
      logFile: join(this.dir, `serve-${number}.log`),
      env: {
        ...CLEAN_ENV,
        LAZARET_KUBERNETES_KUBECONFIG: this.kubeconfigs[role],
        LAZARET_LISTEN_HTTP: listen.http,
        LAZARET_LISTEN_GRPC: listen.grpc,
        ...env,
      },
      cwd: this.dir,
    });
    const serve = Object.assign(child, { url: `http://${listen.http}`, grpcAddress: listen.grpc, role });
    this.serves.push(serve);
    if (wait) await untilReady('lazaret serve', serve, () => answersOk(`${serve.url}/readyz`));
    return serve;
  }

  /** The oldest running process that takes events, else the oldest running one. */
  current(): Serve | undefined {
    const running = this.serves.filter((serve) => serve.running);
    return running.find((serve) => serve.role !== 'worker') ?? running[0];
  }

  cli(args: string[], input = ''): Promise<CliResult> {
    const url = this.current()?.url;
    const env = { ...CLEAN_ENV, ...(url && { LAZARET_LISTEN_HTTP: new URL(url).host }) };
    const options = { env, timeout: CLI_TIMEOUT_MS, maxBuffer: Infinity };
    return new Promise((resolve, reject) => {
      const command = [MAIN, ...args, '--config', this.configFile];
      const child = execFile(process.execPath, command, options, (error, stdout, stderr) => {
        if (child.exitCode === null) reject(error);
        else resolve({ code: child.exitCode, stdout, stderr });
      });
      // A command may exit without reading its input.
      child.stdin?.on('error', () => undefined).end(input);
    });
  }

  logs(lastLines?: number) {
    return this.serves.map((serve) => `--- serve (${serve.role}) at ${serve.url}\n${serve.logs(lastLines)}`).join('\n');
  }

  async close() {
    await Promise.all(this.serves.map((serve) => serve.kill()));
  }
}

export async function freeListeners() {
  return { http: `${LOOPBACK}:${await freePort()}`, grpc: `${LOOPBACK}:${await freePort()}` };
}
