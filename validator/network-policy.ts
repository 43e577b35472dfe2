/** What NetworkPolicies allow, worked out as the API defines it. */
import type { KubeObject, StringMap } from '../core/kubernetes.js';

interface LabelSelector {
  matchLabels?: StringMap;
  matchExpressions?: { key: string; operator: string; values?: string[] }[];
}

interface Peer {
  podSelector?: LabelSelector;
  namespaceSelector?: LabelSelector;
  ipBlock?: object;
}

interface Rule {
  from?: Peer[];
  to?: Peer[];
  ports?: { protocol?: string; port?: number | string; endPort?: number }[];
}

export interface NetworkPolicy extends KubeObject {
  spec: { podSelector?: LabelSelector; policyTypes: string[]; ingress?: Rule[]; egress?: Rule[] };
}

export interface Party {
  namespace: string;
  labels: StringMap;
  namespaceLabels: StringMap;
}

export interface Traffic {
  from: Party;
  to: Party;
  port: number;
  protocol: string;
}

/** `maybe` hangs on a named port or an address block, which only a running pod could settle. */
export type Allowed = 'yes' | 'maybe' | 'no';

/** Whether the policies of the sender (egress) or of the receiver (ingress) let the traffic through. */
export function allows(policies: NetworkPolicy[], side: 'egress' | 'ingress', traffic: Traffic): Allowed {
  const [own, other] = side === 'egress' ? [traffic.from, traffic.to] : [traffic.to, traffic.from];
  const isolating = policies.filter(
    ({ metadata, spec }) =>
      metadata.namespace === own.namespace &&
      spec.policyTypes.some((type) => type.toLowerCase() === side) &&
      matches(spec.podSelector, own.labels),
  );
  if (isolating.length === 0) return 'yes';
  const rules = isolating.flatMap(({ spec }) => spec[side] ?? []);
  return best(
    rules.map((rule) => {
      const peers = anyOf(rule.from ?? rule.to, (peer) => admitsPeer(peer, own, other));
      const ports = anyOf(rule.ports, (port) => admitsPort(port, traffic));
      return peers === 'no' || ports === 'yes' ? peers : ports;
    }),
  );
}

function admitsPeer({ ipBlock, namespaceSelector, podSelector }: Peer, own: Party, other: Party): Allowed {
  if (ipBlock) return 'maybe';
  const inNamespace = namespaceSelector
    ? matches(namespaceSelector, other.namespaceLabels)
    : other.namespace === own.namespace;
  return inNamespace && matches(podSelector, other.labels) ? 'yes' : 'no';
}

function admitsPort(entry: NonNullable<Rule['ports']>[number], traffic: Traffic): Allowed {
  const { protocol = 'TCP', port = traffic.port, endPort } = entry;
  if (protocol !== traffic.protocol) return 'no';
  if (typeof port === 'string') return 'maybe';
  return port <= traffic.port && traffic.port <= (endPort ?? port) ? 'yes' : 'no';
}

/** In a rule, an empty list means everything. */
function anyOf<T>(entries: T[] | undefined, judge: (entry: T) => Allowed): Allowed {
  return entries?.length ? best(entries.map(judge)) : 'yes';
}

function best(answers: Allowed[]): Allowed {
  return (['yes', 'maybe'] as const).find((answer) => answers.includes(answer)) ?? 'no';
}

function matches({ matchLabels = {}, matchExpressions = [] }: LabelSelector = {}, labels: StringMap): boolean {
  return (
    Object.entries(matchLabels).every(([key, value]) => labels[key] === value) &&
    matchExpressions.every(({ key, operator, values }) => {
      const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
      const found = value !== undefined && (!operator.endsWith('In') || values?.includes(value) === true);
      return found === (operator === 'In' || operator === 'Exists');
    })
  );
}
