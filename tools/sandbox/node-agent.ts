import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Agent } from '../../agent/agent.js';
import { sendHeartbeat } from '../../client/send.js';
import { AGENT_DEFAULTS } from '../../core/detection/settings.js';
import { bootIdOf, type Node } from '../../core/kubernetes.js';
import { messageOf } from '../../core/text.js';
import { nodePath } from '../../platform/kube/paths.js';
import { Watch } from '../../platform/kube/watch.js';
import type { Sandbox } from './start.js';

/** Has the node's kernel say something. */
export type KernelLog = (text: string) => void;

/** The real agent on a simulated node. Files stand for its kernel, and it starts anew with each boot. */
export async function startNodeAgent({ kube, dir, url, send, atEnd }: Sandbox, node: string): Promise<KernelLog> {
  const root = join(dir, node);
  const [kmsg, proc] = [join(root, 'kmsg'), join(root, 'proc')];
  const warn = (problem: unknown): void => appendFileSync(join(dir, 'logs/agent.log'), `${messageOf(problem)}\n`);
  const paths = {
    kmsg,
    proc,
    sysfs: join(root, 'sys'),
    stateDir: root,
    nvidiaSmi: join(root, 'none'),
    driverRoots: [],
  };
  const outlet = { deliver: send, heartbeat: () => sendHeartbeat(url, node), warn };
  mkdirSync(join(proc, 'sys/kernel/random'), { recursive: true });

  let [power, running, sequence] = [new AbortController(), Promise.resolve(), 0];
  function boot(machine: Node): void {
    power.abort();
    const { signal } = (power = new AbortController());
    const start = (): Promise<void> => {
      writeFileSync(join(proc, 'sys/kernel/random/boot_id'), bootIdOf(machine) ?? machine.metadata.uid);
      writeFileSync(join(proc, 'uptime'), '1');
      writeFileSync(kmsg, '');
      return new Agent({ node, settings: AGENT_DEFAULTS, ...paths, ...outlet }).run(signal);
    };
    running = running.then(start).catch(warn);
  }
  boot(await kube.get<Node>(nodePath(node)));
  const watch = await new Promise<Watch<Node>>((resolve) => {
    const started: Watch<Node> = new Watch<Node>(kube, {
      path: nodePath(),
      query: { fieldSelector: `metadata.name=${node}` },
      onSync: () => resolve(started),
      onError: warn,
      onChange: (before, after) => void (before && after && bootIdOf(before) !== bootIdOf(after) && boot(after)),
    });
  });
  atEnd(() => {
    watch.stop();
    power.abort();
    return running;
  });
  return (text) => appendFileSync(kmsg, `4,${++sequence},1000000,-;${text}\n`);
}
