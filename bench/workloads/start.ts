import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { CLEAN_ENV, MAIN } from '../../test/support/lazaret.js';
import { addNode } from '../../tools/sandbox/cluster/index.js';
import { median, type Figures, type Workload } from '../lab/figures.js';
import { inLab } from '../lab/lab.js';
import { untilQuiet } from '../lab/usage.js';

const STARTS = 9;
const NODE = 'gpu-1';
const HELP = ['--help', 'status --help'];
/** Of a healthy node, `status` and `history` also ask Kubernetes whether it exists. */
const COMMANDS = ['status', `history ${NODE}`, 'release --check none --reason test --yes'];

const nameOf = (command: string, way: string) => `${command.split(' ')[0]}, ${way}, ms`;

export const start: Workload = {
  title: "An operator's command on a healthy fleet, from its start to its exit",
  targets: Object.fromEntries(
    [
      ...HELP.map((command) => `${command}, ms`),
      ...COMMANDS.flatMap((command) => [nameOf(command, 'through the API'), nameOf(command, 'directly')]),
    ].map((name) => [name, { atMost: 300 }]),
  ),
  run: () =>
    inLab(async ({ kube, servers, startLazaret }) => {
      await addNode(kube, NODE);
      const { workerUrl } = await startLazaret({ api: { enabled: true } });
      const ways = {
        'through the API': { LAZARET_SERVER: workerUrl },
        directly: { MONGODB_URI: servers.mongoUri, KUBECONFIG: servers.kubeconfig },
      };
      await untilQuiet();

      const figures: Figures = { 'Node.js with nothing to do, ms': await timeToExit(['--eval', '0']) };
      for (const command of HELP) figures[`${command}, ms`] = await timeToExit([MAIN, ...command.split(' ')]);
      for (const [way, env] of Object.entries(ways)) {
        for (const command of COMMANDS)
          figures[nameOf(command, way)] = await timeToExit([MAIN, ...command.split(' ')], env);
      }
      return figures;
    }),
};

async function timeToExit(args: string[], env: NodeJS.ProcessEnv = {}): Promise<number> {
  const times: number[] = [];
  while (times.length < STARTS) {
    const started = performance.now();
    await promisify(execFile)(process.execPath, args, { env: { ...CLEAN_ENV, ...env } });
    times.push(performance.now() - started);
  }
  return median(times);
}
