import { userInfo } from 'node:os';
import type { Config } from '../config/schema.js';
import type { Node } from '../core/kubernetes.js';
import type { Kube } from '../platform/kube/api.js';
import type { CommonOptions } from './command.js';

/** Whoever sets one of these means a real installation. */
const SERVER_SETTINGS = /^(MONGODB_URI|TEMPORAL_ADDRESS|LAZARET_(MONGODB|TEMPORAL|LISTEN|KUBERNETES)_.*)$/;

export function namedConfigFile(options: CommonOptions): string | undefined {
  return options.config ?? (process.env.LAZARET_CONFIG || undefined);
}

let loaded: Config | undefined;

/** A command reads its config once, since that may come from a pipe. */
export async function configFor(options: CommonOptions): Promise<Config> {
  const { loadConfig } = await import('../config/load.js');
  return (loaded ??= loadConfig(namedConfigFile(options) ?? (await sandboxConfigFile())));
}

export async function withKube<T>(config: Config, work: (kube: Kube) => Promise<T>): Promise<T> {
  const { openKube } = await import('../platform/kube/kubeconfig.js');
  const kube = openKube(config.kubernetes.kubeconfig);
  return work(kube).finally(() => kube.close());
}

export async function readNode(config: Config, name: string): Promise<Node> {
  const { nodePath } = await import('../platform/kube/paths.js');
  const node = await withKube(config, (kube) => kube.find<Node>(nodePath(name)));
  if (node) return node;
  throw new Error(`the cluster has no node ${name}; kubectl get nodes lists them`);
}

export function operatorName({ by }: CommonOptions): string {
  try {
    return by ?? userInfo().username;
  } catch {
    // In a container the user may have no entry in /etc/passwd.
    return `uid ${process.getuid?.()}`;
  }
}

async function sandboxConfigFile(): Promise<string | undefined> {
  if (Object.keys(process.env).some((name) => SERVER_SETTINGS.test(name))) return undefined;
  const { findSandbox } = await import('../tools/sandbox/pointer.js');
  const file = findSandbox()?.configFile;
  // A command meant for a real cluster must not go to the sandbox unnoticed.
  if (file) console.error('Using the running sandbox.');
  return file;
}
