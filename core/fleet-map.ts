/** The fleet laid out by rack or zone, for people to look at. No decision reads it. */
import { isReady, type Node } from './kubernetes.js';

export interface Group {
  /** The label's value. */
  name: string;
  nodes: string[];
}

export interface FleetMap {
  /** The label that the groups are made by. Absent if none was asked for, and no node has a fitting one. */
  by?: string;
  /** Those that make a useful map, best first. */
  labels: string[];
  groups: Group[];
  notReady: string[];
}

/** The last word of the labels by which clouds and operators place a node, narrowest first. */
const PLACES = ['rack', 'clique', 'subblock', 'block', 'zone', 'nodepool', 'nodegroup', 'pool', 'instance-type'].map(
  (word) => new RegExp(`(^|[/._-])${word}([_-]?id)?$`, 'i'),
);
/** A GPU node has a hundred labels, so not every node of a large fleet is searched for keys. */
const SAMPLE = 500;
/** No label's value has parentheses. */
const UNLABELLED = '(none)';

/** `gpu-9` comes before `gpu-10`. */
const { compare: naturally }: { compare: (a: string, b: string) => number } = new Intl.Collator('en', {
  numeric: true,
});

/** `configured` are the topology keys of the config, which say best what a rack is here. */
export function mapOf(nodes: Node[], configured: string[], wanted?: string): FleetMap {
  const labels = placeLabels(nodes, configured);
  const by = wanted ?? labels[0];
  const members = new Map<string, string[]>();
  for (const { metadata } of nodes) {
    const { labels: own = {} } = metadata;
    const group = by === undefined ? 'All nodes' : (Object.hasOwn(own, by) && own[by]) || UNLABELLED;
    const names = members.get(group) ?? [];
    members.set(group, names);
    names.push(metadata.name);
  }
  const groups = [...members]
    .map(([name, names]) => ({ name, nodes: names.sort(naturally) }))
    .sort((a, b) => Number(a.name === UNLABELLED) - Number(b.name === UNLABELLED) || naturally(a.name, b.name));
  const notReady = nodes.filter((node) => !isReady(node)).map(({ metadata }) => metadata.name);
  return { by, labels, groups, notReady };
}

function placeLabels(nodes: Node[], configured: string[]): string[] {
  const stride = Math.ceil(nodes.length / SAMPLE);
  const sample = nodes.filter((_node, index) => index % stride === 0);
  const keys = [...new Set(sample.flatMap(({ metadata }) => Object.keys(metadata.labels ?? {})))].sort();
  const inUse = configured.filter((key) => nodes.some(({ metadata }) => Object.hasOwn(metadata.labels ?? {}, key)));
  return [...new Set([...inUse, ...PLACES.flatMap((place) => keys.filter((key) => place.test(key)))])];
}
