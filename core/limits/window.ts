import { formatDuration } from '../duration.js';
import type { BreakerSettings } from '../policy.js';
import { plural } from '../text.js';
import type { BreakerState, Usage, WindowBound } from './breaker-state.js';
import { nodesAllowed } from './budgets.js';
import type { Census, Member } from './census.js';
import { PERMIT_LIFETIME_MS } from './stops.js';

type Entry = BreakerState['window'][number];

interface Window {
  bound: WindowBound;
  duration: number;
  allowedOf(size: number): number;
}

/** One window's count of the nodes on one side of the breaker's selector. */
interface Tally extends Window {
  selected: boolean;
  size: number;
  allowed: number;
  admitted: number;
  /** Room kept for nodes that have waited longer and are about to ask. */
  reserved: number;
}

/** The breaker's sliding windows. They share one list, in which each node has the time of its latest quarantine. */
export class SlidingWindows {
  private readonly recent = new Map<string, Entry>();
  private readonly tallies: Tally[];
  private changed: boolean;

  constructor(
    settings: BreakerSettings,
    private readonly stored: Entry[],
    census: Census,
    private readonly now: number,
  ) {
    const windows = windowsOf(settings);
    this.tallies = (settings.enabled ? windows : []).flatMap((window) =>
      [true, false].map((selected) => {
        const size = selected ? census.selected : census.members.size - census.selected;
        return { ...window, selected, size, allowed: window.allowedOf(size), admitted: 0, reserved: 0 };
      }),
    );
    for (const entry of stored) if (windows.some(({ duration }) => now - entry.at < duration)) this.enter(entry);
    this.changed = this.recent.size < stored.length;
  }

  /** Why the breaker must trip, if this node would be one too many. */
  reasonToTrip(member: Member): string | undefined {
    const full = this.newTo(member).find(({ admitted, allowed }) => admitted >= allowed);
    if (!full) return undefined;
    const nodes = plural(full.admitted, 'node');
    return `${member.node.metadata.name} is faulty too, after ${nodes} in ${formatDuration(full.duration)}`;
  }

  /** Whether it fits, and leaves `spare` places free. */
  hasRoomFor(member: Member, spare: number): boolean {
    return this.newTo(member).every(({ allowed, admitted, reserved }) => admitted + reserved + spare < allowed);
  }

  /** Whether nodes ahead of this one are about to use up the room, or to trip the breaker. */
  isReservedAgainst(member: Member): boolean {
    return this.newTo(member).some(({ allowed, admitted, reserved }) => reserved > 0 && admitted + reserved >= allowed);
  }

  admit({ node, selected }: Member): void {
    if (this.tallies.length === 0) return;
    this.enter({ node: node.metadata.name, selected, at: this.now });
    this.changed = true;
  }

  reserve(member: Member): void {
    for (const tally of this.newTo(member)) tally.reserved++;
  }

  entries(): Entry[] {
    return this.changed ? [...this.recent.values()] : this.stored;
  }

  usage(): Usage[] {
    return this.tallies
      .filter(({ size }) => size > 0)
      .map(({ selected, bound, admitted, allowed }) => {
        return { name: 'breaker', group: selected ? 'selected nodes' : 'other nodes', bound, used: admitted, allowed };
      });
  }

  /** The tallies in which this node needs room. */
  private newTo({ node, selected }: Member): Tally[] {
    const entry = this.recent.get(node.metadata.name);
    return this.tallies.filter((tally) => tally.selected === selected && !this.counts(tally, entry));
  }

  private enter(entry: Entry): void {
    const earlier = this.recent.get(entry.node);
    for (const tally of this.tallies) {
      tally.admitted += Number(this.counts(tally, entry)) - Number(this.counts(tally, earlier));
    }
    this.recent.set(entry.node, entry);
  }

  private counts({ selected, duration }: Tally, entry: Entry | undefined): boolean {
    return entry?.selected === selected && this.now - entry.at < duration;
  }
}

/** The nodes that have just left a window, and belong in it still if they used their permit late. */
export function justLeft(entries: Entry[], settings: BreakerSettings, now: number): string[] {
  const windows = windowsOf(settings);
  return entries
    .filter(({ at }) =>
      windows.some(({ duration }) => now - at >= duration && now - at < duration + PERMIT_LIFETIME_MS),
    )
    .map(({ node }) => node);
}

function windowsOf({ percentage, maxNodes, duration, longWindow }: BreakerSettings): Window[] {
  const short: Window = {
    bound: 'window',
    duration,
    allowedOf: (size) => Math.max(1, Math.min(nodesAllowed({ percent: percentage }, size), maxNodes || Infinity)),
  };
  const long: Window = {
    bound: 'long-window',
    duration: longWindow.duration,
    allowedOf: (size) => Math.max(longWindow.minNodes, nodesAllowed({ percent: longWindow.percentage }, size)),
  };
  return longWindow.enabled ? [short, long] : [short];
}
