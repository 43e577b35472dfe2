/** Which nodes a probe runs on. Pure. */
import { isReady, type Node, type Taint } from '../../core/kubernetes.js';
import { isMarked, recordOn } from '../../core/marks/record.js';
import type { Toleration } from '../../core/validation.js';
import type { Request } from '../check.js';
import { nameOf } from '../objects.js';
import { shuffled } from './mesh.js';

export interface Placement {
  tolerations: Toleration[];
  nodeSelectorTerms: object[];
}

export interface Choice {
  nodes: Node[];
  placement: Placement;
  /** How many nodes there are to test between, whether or not they can take the probe now. */
  candidates: number;
  /** The nodes that are left out only for their taints, and those taints. */
  tainted: string[];
  taints: string[];
}

const CORDON: Taint = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };
const WITNESSES = { near: 2, all: 3 };

export function zoneOf({ metadata }: Node): string {
  return metadata.labels?.['topology.kubernetes.io/zone'] ?? '';
}

export function chooseNodes(
  all: Node[],
  { settings, node: only, forEvents }: Pick<Request, 'settings' | 'node' | 'forEvents'>,
  salt: string,
): Choice {
  const linux = all.filter(({ metadata }) => (metadata.labels?.['kubernetes.io/os'] ?? 'linux') === 'linux');
  const subject = linux.find((node) => nameOf(node) === only);
  // A node that we took out of service has to be probed, or its fault could never clear.
  const guests = linux.filter((node) => node === subject || (forEvents && !only && isMarked(node)));
  const excused = guests.flatMap((node) => [
    CORDON,
    ...((node === subject ? node.spec : recordOn(node))?.taints ?? []),
  ]);
  const tolerations = [...settings.probe.tolerations];
  for (const taint of excused) {
    if (!isTolerated(taint, tolerations))
      tolerations.push({ key: taint.key, effect: taint.effect, operator: 'Exists' });
  }

  const inScope = linux.filter((node) => !node.spec.unschedulable || guests.includes(node));
  const obstacles = (node: Node): Taint[] =>
    (node.spec.taints ?? []).filter((taint) => !isTolerated(taint, tolerations));
  const tainted = inScope.filter((node) => isReady(node) && obstacles(node).length > 0);
  const able = inScope.filter((node) => isReady(node) && obstacles(node).length === 0);
  const nodes = only === undefined ? able : withWitnesses(subject, able, salt);
  const chosen = new Set(nodes);
  return {
    nodes,
    placement: placeOn(nodes.map(nameOf), all.filter((node) => !chosen.has(node)).map(nameOf), tolerations),
    candidates: (only === undefined ? inScope : linux).length,
    tainted: tainted.map(nameOf),
    taints: [...new Set(tainted.flatMap(obstacles).map(({ key, effect }) => `${key}:${effect}`))],
  };
}

/** A field selector takes one name, so this lists the nodes to use or, if that is shorter, those to avoid. */
export function placeOn(chosen: string[], others: string[] | undefined, tolerations: Toleration[]): Placement {
  const named = (operator: string, name: string): object => ({ key: 'metadata.name', operator, values: [name] });
  const onLinux = { key: 'kubernetes.io/os', operator: 'NotIn', values: ['windows'] };
  const nodeSelectorTerms =
    others && others.length < chosen.length
      ? [{ matchExpressions: [onLinux], matchFields: others.map((name) => named('NotIn', name)) }]
      : chosen.map((name) => ({ matchFields: [named('In', name)] }));
  return { tolerations, nodeSelectorTerms };
}

/** Witnesses from the node's own zone keep a broken link between zones from being blamed on it. */
function withWitnesses(subject: Node | undefined, able: Node[], salt: string): Node[] {
  if (!subject || !able.includes(subject)) return [];
  const byName = new Map(able.filter((node) => node !== subject).map((node) => [nameOf(node), node]));
  const others = shuffled([...byName.keys()], salt).flatMap((name) => byName.get(name) ?? []);
  const near = others.filter((node) => zoneOf(node) === zoneOf(subject));
  const far = others.filter((node) => zoneOf(node) !== zoneOf(subject));
  return [
    subject,
    ...[...near.slice(0, WITNESSES.near), ...far, ...near.slice(WITNESSES.near)].slice(0, WITNESSES.all),
  ];
}

function isTolerated(taint: Taint, tolerations: Toleration[]): boolean {
  return (
    taint.effect === 'PreferNoSchedule' ||
    tolerations.some(
      ({ key = taint.key, effect = taint.effect, operator, value = '' }) =>
        key === taint.key && effect === taint.effect && (operator === 'Exists' || value === (taint.value ?? '')),
    )
  );
}
