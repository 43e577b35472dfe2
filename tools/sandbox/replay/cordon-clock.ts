import type { Node } from '../../../core/kubernetes.js';
import type { Kube } from '../../../platform/kube/api.js';
import { nodePath } from '../../../platform/kube/paths.js';
import { Watch } from '../../../platform/kube/watch.js';

/** In milliseconds. */
export interface Spread {
  median: number;
  p99: number;
  max: number;
}

/** Times each cordon, from sending the latest fault of the node until a watch shows it. */
export class CordonClock {
  readonly ready: Promise<void>;
  private readonly sentAt = new Map<string, number>();
  private readonly times: number[] = [];
  private watch!: Watch<Node>;

  constructor(kube: Kube) {
    this.ready = new Promise((onSync, onError) => {
      this.watch = new Watch<Node>(kube, {
        path: nodePath(),
        onSync,
        onError,
        onChange: (before, after) => {
          if (after?.spec.unschedulable && !before?.spec.unschedulable) this.cordoned(after.metadata.name);
        },
      });
    });
  }

  sendingFault(node: string): void {
    this.sentAt.set(node, performance.now());
  }

  get count(): number {
    return this.times.length;
  }

  spread(): Spread | undefined {
    const sorted = this.times.toSorted((a, b) => a - b);
    const at = (share: number): number => Math.round(sorted[Math.ceil(share * sorted.length) - 1] ?? 0);
    return sorted.length > 0 ? { median: at(0.5), p99: at(0.99), max: at(1) } : undefined;
  }

  stop(): void {
    this.watch.stop();
  }

  private cordoned(node: string): void {
    const sentAt = this.sentAt.get(node);
    if (sentAt !== undefined) this.times.push(performance.now() - sentAt);
  }
}
