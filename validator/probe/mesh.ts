/** Who dials whom, and who is to blame. Pure. */
import { compareText, digest } from '../../core/text.js';
import { byValue } from '../finding.js';

export interface Link {
  from: string;
  to: string;
  ok: boolean;
}

export interface Blame {
  /** Nodes that both dialled and were dialled, and are in no unexplained failure. */
  well: string[];
  /** What is wrong with each node that the links prove broken. */
  broken: Map<string, string>;
  /** Failures between nodes of which neither is proved broken. */
  unexplained: Link[];
}

/** With one partner, nothing would tell which of the two is broken. */
const STEPS = [1, 2];
/** Keeps a small zone from serving every node of a large one. */
const MAX_CROSSINGS = 8;

/** Each node's targets: two in its own zone, and some in the next two zones. `salt` varies the partners. */
export function planMesh(nodes: { name: string; zone: string }[], salt: string): Map<string, string[]> {
  const zones = byValue(nodes.map(({ name, zone }) => [name, zone])).map(([, names]) => shuffled(names, salt));
  const targets = new Map(nodes.map(({ name }) => [name, new Set<string>()]));
  const link = (from: string[], to: string[], index: number, step: number): void => {
    const [dialer = '', listener = ''] = [from[index % from.length], to[(index + step) % to.length]];
    if (dialer !== listener) targets.get(dialer)?.add(listener);
  };
  zones.forEach((zone, position) => {
    for (const step of STEPS) {
      zone.forEach((_node, index) => link(zone, zone, index, step));
      const other = zones[(position + step) % zones.length] ?? zone;
      if (other === zone) continue;
      const [fewer, more] = [Math.min(zone.length, other.length), Math.max(zone.length, other.length)];
      for (let index = 0; index < Math.min(more, fewer * MAX_CROSSINGS); index++) link(zone, other, index, 0);
    }
  });
  return new Map([...targets].flatMap(([name, own]) => (own.size > 0 ? [[name, [...own]]] : [])));
}

/** An order that is fixed by the salt. It parts neighbours in a rack, which tend to fail together. */
export function shuffled(names: string[], salt: string): string[] {
  return names
    .map((name) => ({ name, rank: digest(salt + name) }))
    .sort((a, b) => compareText(a.rank, b.rank))
    .map(({ name }) => name);
}

/** A node is broken if it failed with every partner, at least two, of which one is seen to work with others. */
export function assignBlame(links: Link[]): Blame {
  const working = links.filter(({ ok }) => ok);
  const failed = links.filter(({ ok }) => !ok);
  const canDial = new Set(working.map(({ from }) => from));
  const reachable = new Set(working.map(({ to }) => to));
  const blame = (failures: [partner: string, node: string][], cleared: Set<string>, witnesses: Set<string>): string[] =>
    byValue(failures)
      .filter(
        ([node, partners]) => !cleared.has(node) && partners.length > 1 && partners.some((one) => witnesses.has(one)),
      )
      .map(([node]) => node);

  const deaf = blame(
    failed.map(({ from, to }) => [from, to]),
    reachable,
    canDial,
  );
  const mute = blame(
    failed.map(({ from, to }) => [to, from]),
    canDial,
    reachable,
  );
  const broken = new Map(deaf.map((node) => [node, 'cannot be dialled']));
  for (const node of mute) broken.set(node, broken.has(node) ? 'can neither dial nor be dialled' : 'cannot dial');

  const unexplained = failed.filter(({ from, to }) => !broken.has(from) && !broken.has(to));
  const suspects = new Set(unexplained.flatMap(({ from, to }) => [from, to]));
  return { well: [...canDial].filter((node) => reachable.has(node) && !suspects.has(node)), broken, unexplained };
}
