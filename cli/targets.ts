/** Whether the nodes that a command names exist. Commands are given during outages, so an API server that is down stops none. */
import type { Lazaret, NodeView } from '../client/index.js';
import type { Config } from '../config/schema.js';
import type { Node } from '../core/kubernetes.js';
import { selects } from '../core/selector.js';
import { messageOf, printable } from '../core/text.js';
import type { Kube } from '../platform/kube/api.js';
import type { CommonOptions } from './command.js';
import { noSuchNode, withKube, withLazaret } from './connections.js';

const PATIENCE_MS = 5000;

/** For a command about one node, or with no name about all. */
export function withNode<T>(
  options: CommonOptions,
  node: string | undefined,
  work: (lazaret: Lazaret, config: Config) => Promise<T>,
): Promise<T> {
  return withLazaret(options, async (lazaret, config) => {
    if (node !== undefined) await requireNode(config, await lazaret.nodes.status(node));
    return work(lazaret, config);
  });
}

/** Says that the selector covers no node, if so, with the one that was probably meant. */
export async function selectsNothing(config: Config, selector: string | undefined): Promise<string | undefined> {
  if (!selector) return undefined;
  const { nodePath } = await import('../platform/kube/paths.js');
  const selected = await ask(config, `whether ${selector} covers any node`, async (kube, signal) => {
    for await (const { items } of kube.pages<Node>(nodePath(), { query: { labelSelector: selector }, signal })) {
      if (items.length > 0) return true;
    }
    return false;
  });
  if (selected !== false) return undefined;
  const nodes = await ask(config, 'which labels there are', (kube, signal) => kube.list<Node>(nodePath(), { signal }));
  const meant = await selectorMeant(selector, nodes ?? []);
  return `${selector} covers no node; ${meant ? `did you mean ${meant}?` : 'kubectl get nodes --show-labels lists the labels'}`;
}

/** Any name that has no open episode reads as healthy. One that has had an episode stays known after its Node has gone. */
export async function requireNode(config: Config, { node, phase, outcome }: NodeView): Promise<void> {
  if (phase !== 'healthy') return;
  const { nodePath } = await import('../platform/kube/paths.js');
  const exists = await ask(
    config,
    `whether ${node} exists`,
    async (kube, signal) => !!(await kube.find(nodePath(node), { signal })),
  );
  if (exists !== false) return;
  if (!outcome) throw noSuchNode(node);
  console.error(`warning: the cluster no longer has the node ${node}`);
}

/** Only keys are respelt: the value next to the one that was typed is another rack. */
async function selectorMeant(selector: string, nodes: Node[]): Promise<string | undefined> {
  const { slipFrom } = await import('../config/errors.js');
  const keys = [...new Set(nodes.flatMap(({ metadata }) => Object.keys(metadata.labels ?? {})))];
  const meant = selector.replace(/(?<=(?:^|,)\s*)[\w./-]+/g, (key) => slipFrom(key, keys) ?? key);
  return nodes.some(({ metadata }) => selects(meant, metadata.labels)) ? meant : undefined;
}

async function ask<T>(
  config: Config,
  question: string,
  look: (kube: Kube, signal: AbortSignal) => Promise<T>,
): Promise<T | undefined> {
  try {
    return await withKube(config, (kube) => look(kube, AbortSignal.timeout(PATIENCE_MS)));
  } catch (error) {
    console.error(`warning: cannot tell ${question}: ${printable(messageOf(error))}`);
    return undefined;
  }
}
