import { slipFrom } from '../config/errors.js';
import type { Node, StringMap } from '../core/kubernetes.js';
import { selects } from '../core/selector.js';
import { messageOf } from '../core/text.js';
import type { NodeView } from '../core/view.js';
import type { Kube } from '../platform/kube/api.js';
import type { NodeCache } from '../platform/kube/node-cache.js';
import { nodePath } from '../platform/kube/paths.js';
import { OperationError } from './errors.js';

export interface ClusterAccess {
  kube(): Kube | Promise<Kube>;
  /** A worker's cache of all Nodes. */
  cache?(): NodeCache | undefined;
}

const PATIENCE_MS = 5000;

/** What operations ask of Kubernetes. Commands are given during outages, so the checks only warn if they get no answer. */
export class Cluster {
  constructor(
    /** The library has none when it is given MongoDB alone. It then checks nothing. */
    private readonly access: ClusterAccess | undefined,
    private readonly warn: (text: string) => void,
  ) {}

  get isKnown(): boolean {
    return this.access !== undefined;
  }

  async kube(): Promise<Kube> {
    if (!this.access) throw new OperationError('invalid', 'this needs the cluster; use connectApi()');
    try {
      return await this.access.kube();
    } catch (cause) {
      throw new OperationError('unavailable', messageOf(cause), { cause });
    }
  }

  /** Every Node, from the cache if there is one. Only names, UIDs, labels and conditions are sure to be there. */
  async all(signal?: AbortSignal): Promise<Node[]> {
    const cache = this.access?.cache?.();
    return cache?.fresh ? [...cache.objects.values()] : (await this.kube()).list<Node>(nodePath(), { signal });
  }

  /** The Node as it is now. It must exist. */
  async node(name: string): Promise<Node> {
    const node = await (await this.kube()).find<Node>(nodePath(name));
    if (node) return node;
    throw noSuchNode(name);
  }

  /** Undefined if the cluster does not tell. */
  async labelsOf(name: string): Promise<StringMap | undefined> {
    const node =
      this.access?.cache?.()?.objects.get(name) ??
      (await this.ask(`which labels ${name} has`, async (signal) =>
        (await this.kube()).find<Node>(nodePath(name), { signal }),
      ));
    return node?.metadata.labels;
  }

  /** The Nodes that have these labels now. There must be some. */
  async selected(labelSelector: string): Promise<Node[]> {
    const nodes = await (await this.kube()).list<Node>(nodePath(), { query: { labelSelector } });
    if (nodes.length > 0) return nodes;
    throw new OperationError('not-found', await this.coversNoNode(labelSelector));
  }

  /** Any name that has no open episode reads as healthy. One that has had an episode stays known after its Node has gone. */
  async requireKnown({ node, phase, outcome }: NodeView): Promise<void> {
    if (phase !== 'healthy' || this.access?.cache?.()?.objects.has(node)) return;
    const exists = await this.ask(
      `whether ${node} exists`,
      async (signal) => !!(await (await this.kube()).find(nodePath(node), { signal })),
    );
    if (exists !== false) return;
    if (!outcome) throw noSuchNode(node);
    this.warn(`the cluster no longer has the node ${node}`);
  }

  /** Says that the selector covers no node, if so, with the one that was probably meant. */
  async selectsNothing(labelSelector: string | undefined): Promise<string | undefined> {
    if (!labelSelector) return undefined;
    const coversAny = await this.ask(`whether ${labelSelector} covers any node`, async (signal) => {
      for await (const { items } of (await this.kube()).pages<Node>(nodePath(), { query: { labelSelector }, signal })) {
        if (items.length > 0) return true;
      }
      return false;
    });
    return coversAny === false ? this.coversNoNode(labelSelector) : undefined;
  }

  /** Only keys are respelt: the value next to the one that was typed is another rack. */
  private async coversNoNode(selector: string): Promise<string> {
    const nodes = (await this.ask('which labels there are', (signal) => this.all(signal))) ?? [];
    const keys = [...new Set(nodes.flatMap(({ metadata }) => Object.keys(metadata.labels ?? {})))];
    const meant = selector.replace(/(?<=(?:^|,)\s*)[\w./-]+/g, (key) => slipFrom(key, keys) ?? key);
    const fits = nodes.some(({ metadata }) => selects(meant, metadata.labels));
    return `${selector} covers no node; ${fits ? `did you mean ${meant}?` : 'kubectl get nodes --show-labels lists the labels'}`;
  }

  private async ask<T>(question: string, look: (signal: AbortSignal) => Promise<T>): Promise<T | undefined> {
    if (!this.access) return undefined;
    try {
      return await look(AbortSignal.timeout(PATIENCE_MS));
    } catch (error) {
      this.warn(`cannot tell ${question}: ${messageOf(error)}`);
      return undefined;
    }
  }
}

function noSuchNode(name: string): OperationError {
  return new OperationError('not-found', `the cluster has no node ${name}; kubectl get nodes lists them`);
}
