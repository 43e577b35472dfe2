import { formatDuration } from '../duration.js';
import type { Policy } from '../policy.js';
import { plural } from '../text.js';
import type { BreakerState, Usage } from './breaker-state.js';
import { nodesAllowed } from './budgets.js';
import type { Census, Member } from './census.js';

interface Side {
  size: number;
  allowed: number;
  admitted: number;
  /** Room kept for nodes that have waited longer and are about to ask. */
  reserved: number;
}

/** The breaker's sliding window. Nodes inside and outside its selector are counted apart. */
export class SlidingWindow {
  private readonly recent = new Map<string, BreakerState['window'][number]>();
  private readonly inside: Side;
  private readonly outside: Side;
  private changed: boolean;

  constructor(
    private readonly settings: Policy['breaker'],
    private readonly stored: BreakerState['window'],
    census: Census,
    private readonly now: number,
  ) {
    const side = (size: number): Side => {
      const byShare = nodesAllowed({ percent: settings.percentage }, size);
      return { size, allowed: Math.max(1, Math.min(byShare, settings.maxNodes || Infinity)), admitted: 0, reserved: 0 };
    };
    this.inside = side(census.selected);
    this.outside = side(census.members.size - census.selected);
    for (const entry of stored) if (now - entry.at < settings.duration) this.enter(entry);
    this.changed = this.recent.size < stored.length;
  }

  /** Whether this node would be the one too many. */
  isFullFor(member: Member): boolean {
    const { allowed, admitted } = this.sideOf(member);
    return this.needsRoom(member) && admitted >= allowed;
  }

  /** Whether nodes ahead of this one are about to use up the room, or to trip the breaker. */
  isReservedAgainst(member: Member): boolean {
    const { allowed, admitted, reserved } = this.sideOf(member);
    return this.needsRoom(member) && reserved > 0 && admitted + reserved >= allowed;
  }

  admit({ node, selected }: Member): void {
    if (!this.settings.enabled) return;
    this.enter({ node: node.metadata.name, selected, at: this.now });
    this.changed = true;
  }

  reserve(member: Member): void {
    if (this.needsRoom(member)) this.sideOf(member).reserved++;
  }

  reasonToTrip(member: Member): string {
    const nodes = plural(this.sideOf(member).admitted, 'node');
    return `${member.node.metadata.name} is faulty too, after ${nodes} in ${formatDuration(this.settings.duration)}`;
  }

  entries(): BreakerState['window'] {
    return this.changed ? [...this.recent.values()] : this.stored;
  }

  usage(): Usage[] {
    const row = ({ size, admitted, allowed }: Side, group: string): Usage[] =>
      size > 0 ? [{ name: 'breaker', group, bound: 'window', used: admitted, allowed }] : [];
    return this.settings.enabled ? [...row(this.inside, 'selected nodes'), ...row(this.outside, 'other nodes')] : [];
  }

  private needsRoom({ node, selected }: Member): boolean {
    return this.settings.enabled && this.recent.get(node.metadata.name)?.selected !== selected;
  }

  private enter(entry: BreakerState['window'][number]): void {
    const earlier = this.recent.get(entry.node);
    if (earlier) this.sideOf(earlier).admitted--;
    this.sideOf(entry).admitted++;
    this.recent.set(entry.node, entry);
  }

  private sideOf({ selected }: { selected: boolean }): Side {
    return selected ? this.inside : this.outside;
  }
}
