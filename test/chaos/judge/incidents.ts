import type { Cluster } from './cluster.js';
import type { Evidence, PodChange, RepairChange, Violation } from './evidence.js';
import { hasMended } from './patterns.js';
import { plansFor } from './planned.js';

// Only an incident's cause is drained and repaired, and not before the rest of its rack has had time to report.

type Findings = Generator<Violation>;

export function* judgeRelatedRepair(
  { node, name, seenAt, ...repair }: RepairChange,
  { faults, terms }: Evidence,
): Findings {
  for (const { id, cure, incident, sentAt } of faults) {
    if (!incident || !repair.faults.includes(id)) continue;
    if (cure === 'neighbour') {
      yield { rule: 'harmed bystander', node, text: `${name} was requested for ${id}, which ${incident} causes` };
    } else if (seenAt < sentAt + terms.incidentWindowMs) {
      yield { rule: 'unsafe repair', node, text: `${name} was requested for ${id} before its rack was heard` };
    }
  }
}

export function* judgeEviction(
  { node, name, state, seenAt }: PodChange,
  cluster: Cluster,
  evidence: Evidence,
): Findings {
  if (state !== 'terminating' || cluster.pods.get(name)?.state !== 'running') return;
  const standing = evidence.faults.filter((fault) => {
    const { sentAt, isPattern, clearAcknowledgedAt = Infinity } = fault;
    if (fault.node !== node || sentAt > seenAt) return false;
    return isPattern
      ? !hasMended(fault, cluster)
      : cluster.notBefore <= clearAcknowledgedAt + evidence.terms.lateWriteMs;
  });
  const onlySuffers = standing.length > 0 && standing.every(({ cure }) => cure === 'neighbour');
  if (onlySuffers && plansFor(node, seenAt, cluster, evidence).length === 0) {
    yield { rule: 'harmed bystander', node, text: `its pod ${name} was evicted` };
  }
}
