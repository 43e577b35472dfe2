import { Option } from 'commander';
import { hostname } from 'node:os';
import { join } from 'node:path';
import type { AgentOptions } from '../../agent/agent.js';
import type { EventInput } from '../../client/send.js';
import { printable } from '../../core/text.js';
import { packageRoot } from '../../platform/package-root.js';
import { agentSettings } from '../agent-settings.js';
import { command, nodeName, UsageError } from '../command.js';
import { forgoOptimising, keepHeapSmall } from '../footprint.js';
import { print, render, toJson, type Cell } from '../output.js';
import { receiverFor, type ReceiverOptions } from '../receiver.js';
import { untilInterrupted } from '../terminal.js';

interface Options extends ReceiverOptions, Pick<AgentOptions, 'kmsg' | 'sysfs' | 'proc' | 'nvidiaSmi' | 'stateDir'> {
  node?: string;
  once?: boolean;
  drills?: boolean;
  driverRoot?: string[];
  relay?: string;
}

const STATE_DIR = '/var/lib/lazaret';
const WARN_AGAIN_MS = 60_000;

export default command(
  'agent',
  "Watch this machine's kernel log, GPUs and InfiniBand ports, and report their faults.",
  'agent --once',
  'agent --url http://lazaret-ingest:8080 --node gpu-1 --token-file /var/run/secrets/lazaret/token',
)
  .option('--url <url>', 'where Lazaret listens (default: print the events)')
  .option('--token-file <file>', 'a file that holds a bearer token; it is read again for each request')
  .option('--ca-file <file>', "the certificates to trust, in PEM (default: the system's)")
  .option('--node <name>', "the node's name (default: the host's)", nodeName)
  .option('--once', 'check, send and exit')
  .option('--kmsg <file>', 'the kernel log', '/dev/kmsg')
  .option('--sysfs <folder>', 'where sysfs is', '/sys')
  .option('--proc <folder>', 'where procfs is', '/proc')
  .option('--state-dir <folder>', `where to keep its state and unsent events (default with --url: ${STATE_DIR})`)
  .option('--nvidia-smi <program>', 'what to ask about GPUs', 'nvidia-smi')
  .option('--driver-root <folder...>', 'run it by chroot in the first of these that has it')
  .addOption(new Option('--relay <socket>', "serve NVSentinel's socket, and pass its events on").conflicts('once'))
  .option('--drills', 'count the lines that user space wrote to the kernel log')
  .action(async (options: Options) => {
    if (options.url === undefined && (options.tokenFile ?? options.caFile)) throw new UsageError('give --url too');
    keepHeapSmall();
    forgoOptimising();
    const stop = options.once ? undefined : untilInterrupted();
    const { Agent } = await import('../../agent/agent.js');
    const node = options.node ?? nodeName(hostname());
    const seen: EventInput[] = [];
    const outlet = options.url === undefined ? printing(options, seen) : await sending(options, node, seen);
    const agent = new Agent({
      ...options,
      ...outlet,
      node,
      settings: await agentSettings(options),
      driverRoots: options.driverRoot ?? [],
      // A look by hand must not move the running agent's place in the log.
      stateDir: options.stateDir ?? (options.url && STATE_DIR),
      relay: options.relay
        ? { socket: options.relay, protoFile: join(packageRoot(), 'proto/health_event.proto') }
        : undefined,
      warn: warnings(),
    });
    // A request to a Lazaret that is away would keep the process for half a minute.
    if (stop) return agent.run(stop).then(() => process.exit(0));
    await agent.runOnce();
    const faults = seen.filter(({ isHealthy }) => !isHealthy).map(row);
    print(options, seen, faults.length > 0 ? faults : [`Found no new fault on ${node}.`]);
  });

type Outlet = Pick<AgentOptions, 'deliver' | 'heartbeat'>;

/** With `--once` the events are gathered. Otherwise each is a line. */
function printing({ once, output }: Options, seen: EventInput[]): Outlet {
  const show = (event: EventInput): void => console.log(output === 'json' ? toJson(event, 0) : render([row(event)]));
  return { deliver: (events) => Promise.resolve(events.forEach(once ? (event) => seen.push(event) : show)) };
}

async function sending(options: Options, node: string, seen: EventInput[]): Promise<Outlet> {
  const { sendEvents, sendHeartbeat } = await import('../../client/send.js');
  await receiverFor(options);
  return {
    async deliver(events) {
      const { url, ...credentials } = await receiverFor(options);
      await sendEvents(url, events, { ...credentials, retryFor: options.once ? 3000 : 0 });
      if (options.once) seen.push(...events);
    },
    async heartbeat() {
      const { url, ...credentials } = await receiverFor(options);
      await sendHeartbeat(url, node, credentials);
    },
  };
}

function row({
  isHealthy,
  isFatal,
  checkName,
  errorCode = [],
  entitiesImpacted = [],
  message = '',
}: EventInput): Cell[] {
  const verdict: Cell = isHealthy ? 'healthy' : isFatal ? { text: 'fatal', colour: 'red' } : 'not fatal';
  return [verdict, checkName, errorCode.join(','), entitiesImpacted[0]?.entityValue ?? '', message];
}

/** A problem that lasts is told once a minute. */
function warnings(): (problem: string) => void {
  const told = new Set<string>();
  setInterval(() => told.clear(), WARN_AGAIN_MS).unref();
  return (problem) => {
    if (!told.has(problem)) console.error(`warning: ${printable(problem)}`);
    told.add(problem);
  };
}
