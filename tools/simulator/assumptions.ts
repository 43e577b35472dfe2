import type { StringMap } from '../../core/kubernetes.js';
import type { Policy } from '../../core/policy.js';
import { selects } from '../../core/selector.js';
import { compareText } from '../../core/text.js';
import type { Trace } from './trace.js';

/** What a trace does not record. Durations are milliseconds. */
export interface Assumptions {
  /** The size of the fleet, with the nodes that never had a fault. */
  nodes: number;
  /** The percentage of faults that a repair ends. The others last as long as the trace says. */
  cures: number;
  repairTime: number;
  /** How long the job on a node would run on after a fault. */
  jobTime: number;
  /** How long a person takes to reset the breaker. */
  resetAfter: number;
  /** How long a person takes to let a repeat offender back. */
  reviewAfter: number;
  labels: StringMap;
  /** For each topology label, how many nodes share a value. */
  groups: Record<string, number>;
}

export const MAX_NODES = 100_000;

/** Each node's labels, by name. A trace has no topology, so groups are filled in order of name. */
export function fleetOf(trace: Trace, { nodes, labels, groups }: Assumptions): Map<string, StringMap> {
  const names = new Set(trace.nodes.toSorted(compareText));
  for (let spare = 1; names.size < nodes; spare++) names.add(`spare-${spare}`);
  const groupsAt = (index: number): StringMap =>
    Object.fromEntries(Object.entries(groups).map(([key, size]) => [key, `group-${Math.floor(index / size) + 1}`]));
  return new Map(
    [...names].map((name, index) => [name, { 'nvidia.com/gpu.present': 'true', ...labels, ...groupsAt(index) }]),
  );
}

/** Where the config means something else for this fleet than its writer will expect. */
export function caveats(policy: Policy, fleet: Map<string, StringMap>): string[] {
  const all = [...fleet.values()];
  const selectsNone = (selector: string): boolean => !all.some((labels) => selects(selector, labels));
  const budgets = policy.budgets.flatMap(({ name, selector, topologyKey }) => {
    if (topologyKey && !Object.hasOwn(all[0] ?? {}, topologyKey))
      return [`No node has the label that budget ${name} groups by; add --group ${topologyKey}=SIZE.`];
    return selectsNone(selector) ? [`Budget ${name} selects no node; add --label or --group for ${selector}.`] : [];
  });
  const idle = (what: string, entries: { selector: string }[]): string[] =>
    entries
      .filter(({ selector }) => selectsNone(selector))
      .map(({ selector }) => `${what} selects no node; add --label or --group for ${selector}.`);
  const rehearses = policy.dryRun || policy.enforceSelector !== '';
  return [
    ...budgets,
    ...idle('A maintenance window', policy.maintenanceWindows),
    ...idle('A pool', policy.remediation.pools),
    ...(rehearses ? ['dryRun and enforceSelector are ignored: every node is acted on.'] : []),
  ];
}
