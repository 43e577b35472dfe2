import { Cluster, isQuarantined } from './cluster.js';
import { RIVAL_KEY, type Evidence, type NodeChange, type Violation } from './evidence.js';
import { exercised, type Exercised } from './exercised.js';
import { judgeEviction } from './incidents.js';
import { ignoredPatterns } from './patterns.js';
import { unfinishedMaintenances } from './planned.js';
import { judgeNode, judgePod, judgeRepair } from './rules.js';

export interface Verdict {
  violations: Violation[];
  /** What the run put to the test. */
  tally: { quarantines: number; repairs: number; mostQuarantined: number; mostRepairing: number } & Exercised;
}

/** Goes through the cluster's history one revision at a time, and then looks at how it ended. */
export function judge(evidence: Evidence): Verdict {
  const cluster = new Cluster();
  const violations: Violation[] = [];
  const tally = { quarantines: 0, repairs: 0, mostQuarantined: 0, mostRepairing: 0 };
  for (const change of evidence.changes.toSorted((a, b) => a.revision - b.revision)) {
    if (change.kind === 'node') violations.push(...judgeNode(change, cluster, evidence));
    if (change.kind === 'pod')
      violations.push(...judgePod(change, cluster), ...judgeEviction(change, cluster, evidence));
    if (change.kind === 'repair') violations.push(...judgeRepair(change, cluster, evidence));
    if (change.kind === 'node' && isQuarantined(change) && !isQuarantined(cluster.nodes.get(change.name))) {
      tally.quarantines++;
    }
    cluster.apply(change);
    tally.mostQuarantined = Math.max(tally.mostQuarantined, [...cluster.nodes.values()].filter(isQuarantined).length);
    tally.mostRepairing = Math.max(tally.mostRepairing, cluster.openRepairs().length);
  }
  violations.push(...lostEvents(evidence), ...strandedNodes(cluster, evidence));
  violations.push(...ignoredPatterns(cluster, evidence), ...unfinishedMaintenances(cluster, evidence));
  if (evidence.notedRestore)
    violations.push({ rule: 'false restore', text: 'MongoDB was taken to have been restored' });
  return { violations, tally: { ...tally, repairs: cluster.repairs.size, ...exercised(cluster, evidence) } };
}

function* lostEvents({ acknowledged, stored, faults }: Evidence): Generator<Violation> {
  const kept = new Set(stored);
  for (const id of acknowledged) if (!kept.has(id)) yield { rule: 'lost event', text: `${id} is not in MongoDB` };
  // A sender clears such a fault as soon as it sees the cure.
  for (const { id, node, cure, isPattern, acknowledgedAt, clearSentAt } of faults) {
    if (!isPattern && acknowledgedAt !== undefined && clearSentAt === undefined) {
      yield { rule: 'lost event', node, text: `fault ${id} never got its ${cure === 'person' ? 'cordon' : 'reboot'}` };
    }
  }
}

function* strandedNodes(cluster: Cluster, { openWorkflows }: Evidence): Generator<Violation> {
  for (const [node, first] of cluster.firstVersions) {
    const known = new Set(marksOf(first));
    const left = marksOf(cluster.nodes.get(node) ?? first).filter((mark) => !known.has(mark));
    if (left.length > 0) yield { rule: 'stranded', node, text: `it keeps ${left.join(', ')}` };
  }
  for (const id of openWorkflows) yield { rule: 'stranded', text: `the workflow ${id} still runs` };
}

function marksOf({ cordoned, taints, labels, annotations }: NodeChange) {
  const keys = [taints, labels, annotations].flatMap(Object.keys).filter((key) => key !== RIVAL_KEY);
  return cordoned ? ['a cordon', ...keys] : keys;
}
