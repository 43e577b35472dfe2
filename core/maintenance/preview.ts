/** What a maintenance would do, before it is started. */
import { spanText, timeText } from '../duration.js';
import type { Ledger } from '../ledger.js';
import { selects } from '../selector.js';
import type { Policy } from '../policy.js';
import { describeUnavailable } from '../reasons/maintenance.js';
import { askedLadder } from '../repair/ladder.js';
import { plural } from '../text.js';
import type { WorkloadOnNodes } from '../workloads/eviction-cost.js';
import { lastSafeStart } from './deadline.js';
import type { MaintenanceTerms, Member } from './maintenance.js';
import { passesByItself, unavailability } from './members.js';
import { expectedEnd, startOf, type Circumstances } from './progress.js';
import type { Candidate } from './running-order.js';

export interface MaintenancePreview {
  name: string;
  action: string;
  /** The actions that it may come to, if `action` names a ladder. */
  rungs: string[];
  maxParallel: number;
  maxFailures: number;
  /** RFC 3339. */
  startsAt: string;
  /** In the order in which they would go. `obstacle` is why one cannot go now. */
  nodes: { node: string; pods: number; obstacle?: string }[];
  workloads: WorkloadOnNodes[];
  warnings: string[];
}

export interface Plan {
  terms: MaintenanceTerms;
  members: Member[];
  candidates: Map<string, Candidate>;
}

export function previewOf(
  plan: Plan,
  ledgerOf: (node: string) => Ledger,
  policy: Policy,
  now: number,
): Omit<MaintenancePreview, 'workloads'> {
  const { terms, members, candidates } = plan;
  const { name, action, maxParallel, maxFailures } = terms;
  const nodes = members.map(({ node, uid }) => {
    const candidate = candidates.get(node);
    return { node, pods: candidate?.pods ?? 0, reason: unavailability(uid, candidate?.node, ledgerOf(node), policy) };
  });
  const around = { policy, now, next: candidates.get(members[0]?.node ?? '')?.node };
  const rungs = askedLadder(action, policy, around.next);
  const lasting = nodes.filter(({ reason }) => reason && !passesByItself(reason)).length;
  const warnings = [
    lasting > 0 &&
      `${plural(lasting, 'node')} will be skipped, unless what is in the way has ended by the time that the others are done`,
    rungs.some((rung) => rung.action.effect === 'replace') &&
      `${action} ${rungs.length > 1 ? 'may replace' : 'replaces'} each machine`,
    ...slowerBudgets(plan, policy),
    warnOfDeadline(plan, around),
  ];
  return {
    ...{ name, action, rungs: rungs.map((rung) => rung.name), maxParallel, maxFailures },
    startsAt: new Date(Math.max(now, startOf(terms, around))).toISOString(),
    nodes: nodes.map(({ reason, ...rest }) => ({ ...rest, obstacle: reason && describeUnavailable(reason) })),
    warnings: warnings.filter((warning) => typeof warning === 'string'),
  };
}

function slowerBudgets({ terms, candidates }: Plan, { budgets }: Policy): string[] {
  return budgets.flatMap(({ name, selector, topologyKey, maxDisrupting: limit }) => {
    if (!limit || !('count' in limit) || limit.count >= Math.min(terms.maxParallel, candidates.size)) return [];
    if (![...candidates.values()].some(({ node }) => selects(selector, node.metadata.labels))) return [];
    return `budget ${name} lets ${plural(limit.count, 'node')} go at a time${topologyKey ? ` in each ${topologyKey}` : ''}`;
  });
}

function warnOfDeadline({ terms, members, candidates }: Plan, around: Circumstances): string | undefined {
  const { deadline, action } = terms;
  if (deadline === undefined) return undefined;
  const { policy, next, now } = around;
  const end = expectedEnd(terms, { waiting: members.length, done: 0 }, 0, around);
  if (end > deadline)
    return `it may miss its deadline: if each node takes its notice and its action's timeout, it ends at ${timeText(end)}`;
  const lateBy = Math.max(now, startOf(terms, around)) - lastSafeStart(deadline, action, policy, next);
  const anyBusy = [...candidates.values()].some(({ pods }) => pods > 0);
  return lateBy > 0 && anyBusy
    ? `it may miss its deadline by ${spanText(lateBy)}, if a pod takes all the time that its policy allows`
    : undefined;
}
