import type { Node } from '../../core/kubernetes.js';
import type { NodePatch } from '../../core/marks/patch.js';
import type { Policy } from '../../core/policy.js';
import type { Snapshot } from '../../core/situation.js';
import type { Kube } from '../../platform/kube/api.js';
import { nodePath } from '../../platform/kube/paths.js';
import { patchNode } from '../../platform/patch-node.js';
import { readSnapshot } from '../../platform/snapshot.js';
import { foldPending } from '../../platform/store/fold-pending.js';
import type { SaveOptions, Stored } from '../../platform/store/ledgers.js';
import type { Store } from '../../platform/store/store.js';
import type { TheirStore } from '../store/their-store.js';

export interface Report {
  node: string;
  result: 'adopted' | 'cleaned' | 'skipped' | 'released' | 'left' | 'busy' | 'stranded';
  why: string;
}

export type Outcome = Omit<Report, 'node'>;

/** What moving nodes from NVSentinel to Lazaret, and back, works with. Either can be run again after an interruption. */
export class Handover {
  constructor(
    readonly store: Store,
    readonly kube: Kube,
    readonly policy: Policy,
    readonly theirStore: (TheirStore & { writeStatus: boolean }) | undefined,
    private readonly by: string,
  ) {}

  readonly findNode = (name: string): Promise<Node | undefined> => this.kube.find<Node>(nodePath(name));

  async nodesWhere(matches: (node: Node) => boolean, labelSelector = ''): Promise<string[]> {
    const names: string[] = [];
    for await (const { items } of this.kube.pages<Node>(nodePath(), { query: { labelSelector } })) {
      names.push(...items.filter(matches).map(({ metadata }) => metadata.name));
    }
    return names;
  }

  async read(name: string): Promise<{ stored: Stored; snapshot: Snapshot }> {
    const { store, kube, policy } = this;
    await foldPending(store, name, policy, this.findNode);
    return readSnapshot({ store, kube, node: name }, policy);
  }

  async patch(node: string, patch: NodePatch, text: string): Promise<void> {
    await patchNode(this.kube, node, patch);
    await this.record(node, text);
    await this.store.wakes.add([node], this.signed(text));
  }

  record(node: string, text: string): Promise<void> {
    return this.store.history.add({ node, at: Date.now(), kind: 'operator', by: this.by, text });
  }

  waking(command: string): SaveOptions {
    return { wake: { signal: 'wake', summary: this.signed(command) } };
  }

  private signed(text: string): string {
    return `${this.by}: ${text}`.slice(0, 400);
  }
}
