import { formatDuration } from '../duration.js';
import type { Node } from '../kubernetes.js';
import type { Policy } from '../policy.js';
import { selects } from '../selector.js';
import { plural } from '../text.js';
import type { Books, Usage } from './books.js';
import { nodesAllowed } from './budgets.js';

interface Side {
  allowed: number;
  admitted: Map<string, number>;
  /** Room kept for nodes that have waited longer and are about to ask. */
  reserved: number;
}

/** The breaker's sliding window. Nodes inside and outside its selector are counted apart. */
export class SlidingWindow {
  private readonly inside: Side;
  private readonly outside: Side;

  constructor(
    private readonly settings: Policy['breaker'],
    entries: Books['window'],
    nodes: Node[],
    private readonly now: number,
  ) {
    const selected = nodes.filter((node) => selects(settings.nodeSelector, node.metadata.labels)).length;
    const recent = entries.filter(({ at }) => now - at < settings.duration);
    const side = (isInside: boolean, size: number): Side => {
      const byShare = settings.percentage > 0 ? nodesAllowed({ percent: settings.percentage }, size) : Infinity;
      const admitted = new Map(recent.filter((entry) => entry.selected === isInside).map(({ node, at }) => [node, at]));
      return { allowed: Math.max(1, Math.min(byShare, settings.maxNodes || Infinity, size)), admitted, reserved: 0 };
    };
    this.inside = side(true, selected);
    this.outside = side(false, nodes.length - selected);
  }

  roomFor(node: Node): 'free' | 'reserved' | 'full' {
    const { allowed, admitted, reserved } = this.sideOf(node);
    if (!this.settings.enabled || admitted.has(node.metadata.name)) return 'free';
    if (admitted.size >= allowed) return 'full';
    return admitted.size + reserved >= allowed ? 'reserved' : 'free';
  }

  admit(node: Node): void {
    if (this.settings.enabled) this.sideOf(node).admitted.set(node.metadata.name, this.now);
  }

  reserve(node: Node): void {
    this.sideOf(node).reserved++;
  }

  reasonToTrip(node: Node): string {
    const nodes = plural(this.sideOf(node).allowed, 'node');
    return `${node.metadata.name} is faulty too, after ${nodes} in ${formatDuration(this.settings.duration)}`;
  }

  entries(): Books['window'] {
    return [this.inside, this.outside].flatMap((side) =>
      [...side.admitted].map(([node, at]) => ({ node, at, selected: side === this.inside })),
    );
  }

  usage(): Usage[] {
    const row = ({ admitted, allowed }: Side, group: string): Usage => {
      return { name: 'breaker', group, bound: 'window', used: admitted.size, allowed };
    };
    return this.settings.enabled ? [row(this.inside, 'selected nodes'), row(this.outside, 'other nodes')] : [];
  }

  private sideOf(node: Node): Side {
    return selects(this.settings.nodeSelector, node.metadata.labels) ? this.inside : this.outside;
  }
}
