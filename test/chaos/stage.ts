import { appendFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import PQueue from 'p-queue';
import { parse } from 'yaml';
import { writeKubeconfig } from '../../tools/sandbox/servers/credentials.js';
import type { Servers } from '../../tools/sandbox/servers/index.js';
import type { Config, ServeOptions } from '../support/lazaret.js';
import { startRig } from '../support/rig.js';
import type { ReplicaSet } from './replica-set.js';
import { TcpProxy } from './tcp-proxy.js';

export interface Run {
  servers: Servers;
  seed: number;
  nodes: number;
  injections: number;
  /** The folder of the last release, built. */
  released?: string;
  /** Picks hostile senders by their description. */
  sender?: string[];
  log: (line: string) => void;
}

export type Stage = Awaited<ReturnType<typeof setStage>>;

export const NO_LIMITS = { breaker: { enabled: false }, budgets: [] };

/** Runs `play` on a rig whose `serve` processes reach each server through a proxy. */
export async function onStage<T>(
  { servers }: Run,
  config: Config,
  play: (stage: Stage) => Promise<T>,
  mongodb?: ReplicaSet,
) {
  const stage = await setStage(servers, config, mongodb);
  return play(stage).finally(stage.close);
}

async function setStage(servers: Servers, config: Config, mongodb?: ReplicaSet) {
  const log = (line: string) => appendFileSync(join(servers.dir, 'logs/hardware.log'), `${line}\n`);
  const rig = await startRig(config, { servers, serve: false, proxy: true, log });
  const { clusters, users } = parse(await readFile(rig.kubeconfigs.all, 'utf8'));
  const proxyTo = (address: string) => TcpProxy.start(Number(address.split(':').at(-1)));
  const links = {
    'the API server': await proxyTo(clusters[0].cluster.server),
    Temporal: await proxyTo(servers.temporalAddress),
    MongoDB: mongodb?.link ?? (await proxyTo(servers.mongoUri)),
  };
  const kubeconfig = join(rig.dir, 'chaos.kubeconfig');
  const cluster = { ...clusters[0].cluster, server: `http://${links['the API server'].address}` };
  await writeKubeconfig(kubeconfig, cluster, users[0].user.token);
  const env = {
    LAZARET_KUBERNETES_KUBECONFIG: kubeconfig,
    LAZARET_TEMPORAL_ADDRESS: links.Temporal.address,
    LAZARET_MONGODB_URI: mongodb?.uri ?? `mongodb://${links.MongoDB.address}`,
  };
  return {
    rig,
    servers,
    links,
    startServe: (options?: ServeOptions) => rig.startServe({ ...options, env: { ...env, ...options?.env } }),
    /** The IDs of the workflows of this kind that run. */
    async openWorkflows(kind: 'node' | 'maintenance' = 'node') {
      const ids: string[] = [];
      for await (const { workflowId } of rig.temporal.workflow.list({ query: 'ExecutionStatus = "Running"' })) {
        if (workflowId.startsWith(`${kind}/`)) ids.push(workflowId);
      }
      return ids;
    },
    async close() {
      await rig.close();
      for (const link of Object.values(links)) link.close();
    },
  };
}

export function nodeNames(count: number) {
  return Array.from({ length: count }, (_, index) => `n${index + 1}`);
}

export function inParallel<T, R>(items: T[], work: (item: T, index: number) => Promise<R>) {
  return new PQueue({ concurrency: 16 }).addAll(items.map((item, index) => () => work(item, index)));
}
