import { isQuarantined, isTainted, type Cluster } from './cluster.js';
import {
  RACK_LABEL,
  RIVAL_KEY,
  type Evidence,
  type NodeChange,
  type PodChange,
  type RepairChange,
  type Violation,
} from './evidence.js';
import { judgeRelatedRepair } from './incidents.js';
import { hasMended } from './patterns.js';
import { judgePlannedCordon, judgePlannedRepair } from './planned.js';

// Each rule sees one change, and the cluster as it was just before.

type Findings = Generator<Violation>;

export function* judgeRepair(repair: RepairChange, cluster: Cluster, evidence: Evidence): Findings {
  if (cluster.repairs.has(repair.uid)) return;
  const { node, name } = repair;
  const { faults, terms } = evidence;
  const unsafe = (why: string): Violation => ({ rule: 'unsafe repair', node, text: `${name} was requested ${why}` });

  const target = cluster.nodes.get(node);
  const isMarked = repair.maintenance ? isQuarantined(target) : isTainted(target);
  if (!isMarked || !target?.cordoned) yield unsafe('for a node in service');
  for (const pod of cluster.pods.values()) {
    if (pod.node === node && pod.state !== 'over') yield unsafe(`under pod ${pod.name}`);
  }
  const causes = faults.filter(
    ({ id, cure, sentAt, clearAcknowledgedAt = Infinity, ...fault }) =>
      fault.node === node &&
      repair.faults.includes(id) &&
      cure !== 'person' &&
      sentAt <= repair.seenAt &&
      cluster.notBefore <= clearAcknowledgedAt + terms.lateWriteMs,
  );
  if (repair.maintenance) yield* judgePlannedRepair(repair, cluster, evidence);
  else if (causes.length === 0)
    yield unsafe(`while no fault asked for it (it names ${repair.faults.join() || 'none'})`);
  yield* judgeRelatedRepair(repair, evidence);

  for (const earlier of cluster.repairsOf(node)) {
    const sameCause = !repair.maintenance && causes.length > 0 && causes.every(({ id }) => earlier.faults.includes(id));
    const tooSoon = repair.seenAt < (earlier.endedAfter ?? Infinity) + terms.recoveryTimeoutMs;
    // A pattern's fault ends with its repair, so no time makes another right.
    const isOver = earlier.state === 'succeeded' && causes.every(({ isPattern }) => isPattern);
    if (earlier.state === 'open' || (sameCause && earlier.state !== 'failed' && (tooSoon || isOver))) {
      yield { rule: 'duplicate repair', node, text: `${name} repeats ${earlier.name}, which is ${earlier.state}` };
    }
  }

  const rackOf = (member: string) => cluster.nodes.get(member)?.labels[RACK_LABEL];
  const busy = [...new Set([node, ...cluster.openRepairs().map((open) => open.node)])];
  const inRack = busy.filter((other) => rackOf(other) === rackOf(node));
  if (busy.length > terms.maxDisrupting) yield { rule: 'limit', node, text: `${busy.join()} are repaired at once` };
  if (inRack.length > terms.maxDisruptingPerRack) {
    yield { rule: 'limit', node, text: `${inRack.join()} of one rack are repaired at once` };
  }
  const racks = new Set(busy.map(rackOf)).size;
  if (racks > terms.maxRacksDisrupting) yield { rule: 'limit', node, text: `${racks} racks are repaired at once` };
}

export function* judgePod(pod: PodChange, cluster: Cluster): Findings {
  if (pod.batch && pod.state === 'terminating' && cluster.pods.get(pod.name)?.state === 'running') {
    yield { rule: 'unsafe repair', node: pod.node, text: `the batch pod ${pod.name} was removed before its end` };
  }
}

export function* judgeNode(after: NodeChange, cluster: Cluster, evidence: Evidence): Findings {
  const before = cluster.nodes.get(after.name);
  if (!before) return;
  yield* foreignMarks(before, after, cluster);
  if (!isQuarantined(before) && isQuarantined(after)) yield* quarantine(after, cluster, evidence);
  const released = [isQuarantined, isTainted].some((has) => has(before) && !has(after));
  if (released || (before.cordoned && !after.cordoned)) yield* release(after, cluster, evidence);
}

function* foreignMarks(before: NodeChange, after: NodeChange, cluster: Cluster): Findings {
  const harmed = (text: string): Violation => ({ rule: 'foreign mark', node: after.name, text });
  const first = cluster.firstVersions.get(after.name) ?? before;
  if (first.cordoned && before.cordoned && !after.cordoned) yield harmed("an administrator's cordon was lifted");
  for (const part of ['taints', 'labels', 'annotations'] as const) {
    for (const [key, value] of Object.entries(first[part])) {
      const lost = key !== RIVAL_KEY && before[part][key] === value && after[part][key] !== value;
      if (lost) yield harmed(`${key} was lost from the ${part}`);
    }
  }
  const written = [after.taints, after.labels, after.annotations].map((part) => Number(part[RIVAL_KEY] ?? 0));
  const latest = Math.max(...written, Number(before.annotations[RIVAL_KEY] ?? 0));
  if (written.some((time) => time !== latest)) yield harmed(`the rival's write of ${latest} was undone`);
}

function* quarantine(change: NodeChange, cluster: Cluster, evidence: Evidence): Findings {
  const { name: node, seenAt } = change;
  const { terms, trips } = evidence;
  const atOnce = [...cluster.nodes.values()].filter(isQuarantined).length + 1;
  if (atOnce > terms.maxQuarantined) yield { rule: 'limit', node, text: `${atOnce} nodes are quarantined at once` };
  if (!isTainted(change)) return yield* judgePlannedCordon(change, cluster, evidence);

  const resets = trips.filter((at) => at <= seenAt).length;
  const inAll = cluster.everQuarantined.size + 1;
  if (!cluster.everQuarantined.has(node) && inAll > terms.breakerNodes * (resets + 1)) {
    yield { rule: 'limit', node, text: `the breaker let ${inAll} nodes through with ${resets} resets` };
  }
}

function* release({ name: node, seenAt }: NodeChange, cluster: Cluster, { terms, faults }: Evidence): Findings {
  const unsafe = (text: string): Violation => ({ rule: 'unsafe release', node, text: `it was released ${text}` });
  for (const repair of cluster.openRepairs()) if (repair.node === node) yield unsafe(`while ${repair.name} was open`);
  for (const fault of faults.filter((one) => one.node === node)) {
    const { id, isPattern, acknowledgedAt = Infinity, clearSentAt = Infinity } = fault;
    const known = acknowledgedAt + terms.lateWriteMs < cluster.notBefore;
    const stands = isPattern ? !hasMended(fault, cluster) : seenAt < clearSentAt;
    if (known && stands) yield unsafe(`with fault ${id} still there`);
  }
}
