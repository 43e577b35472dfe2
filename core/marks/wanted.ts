import { actionAskedBy } from '../event.js';
import type { Counted } from '../faults/findings.js';
import { isKarpenterNode } from '../karpenter.js';
import type { StringMap, Taint } from '../kubernetes.js';
import { firstSeen } from '../ledger.js';
import type { Label, RuleSet } from '../policy.js';
import type { OpenSituation } from '../situation.js';
import { latest, type Stamp } from '../stamp.js';
import { digest } from '../text.js';
import { taintClashes } from './clashes.js';
import { cordonLabels, eventsAnnotation, NVSENTINEL, taintsAnnotation } from './nvsentinel.js';
import { isInPool } from './pool.js';
import { filterMap, hasTaint, ownsAnnotation, withoutMarks } from './record.js';

export interface Marks {
  episode: number;
  faults: string[];
  through: Stamp;
  fingerprint: string;
  cordon: boolean;
  taints: Taint[];
  labels: StringMap;
  annotations: StringMap;
}

const KARPENTER_HANDS_OFF = { 'karpenter.sh/do-not-disrupt': 'true', 'karpenter.sh/do-not-repair': 'true' };

/** The marks that the counting faults ask for. With `keep`, the node is also cordoned and loses none that it has. */
export function wantedMarks(current: OpenSituation, keep: boolean): Marks {
  const { node, record, findings, policy, episode, ledger, now } = current;
  const { counting, cordoning } = findings;
  const theirs = withoutMarks(node);
  const ruleSets = ruleSetsInForce(current);
  const cordon = keep || cordoning.length > 0;
  const taints = rankTaints(ruleSets, (keep && record?.taints) || []);
  const labels = rankLabels(ruleSets);
  const fingerprint = fingerprintOf(counting);

  // Texts that quote events are kept, or each repeat would cost a patch. The Node's mirror refreshes them now and then.
  const unchanged = record?.fingerprint === fingerprint || (keep && counting.length === 0);
  const ourAnnotations = filterMap(
    node.metadata.annotations,
    (key, value) => !!record && ownsAnnotation(record, key, value),
  );
  const fresh = cordonLabels(policy.quarantine.labelPrefix, cordoning, `hold-${ledger.hold?.ticket ?? ''}`, now);
  const settled = filterMap(record?.labels, (key) => key in fresh && (unchanged || key.endsWith('timestamp')));
  const theirTaint = (taint: Taint): boolean => hasTaint(theirs.spec.taints, taint);
  // After a handback, NVSentinel removes what these list. It can be told that a taint was there before, but not a label.
  const listedTaints = taints.filter((taint) => !taintClashes(theirs, taint));
  const listedLabels = labels.filter(({ key }) => !Object.hasOwn(theirs.metadata.labels ?? {}, key));

  const forNvsentinel = {
    // Their lifecycle-manager tests no node that has this annotation.
    ...(counting.length > 0 && {
      [NVSENTINEL.events]:
        (unchanged && ourAnnotations[NVSENTINEL.events]) || eventsAnnotation(counting.map(({ fault }) => fault)),
    }),
    ...(listedTaints.length > 0 && { [NVSENTINEL.taints]: taintsAnnotation(listedTaints, theirTaint) }),
    ...(listedLabels.length > 0 && { [NVSENTINEL.labels]: JSON.stringify(listedLabels) }),
    ...(cordon && { [NVSENTINEL.cordoned]: 'True' }),
    ...(cordon && theirs.spec.unschedulable && { [NVSENTINEL.cordonPreExisting]: 'True' }),
  };

  return {
    episode: episode.number,
    faults: counting.map(({ fault }) => fault.id),
    through: latest(counting.map(({ fault }) => firstSeen(fault))),
    fingerprint,
    cordon,
    taints,
    labels: {
      ...(keep && record?.labels),
      ...Object.fromEntries(labels.map(({ key, value }) => [key, value])),
      ...(cordon && !theirs.spec.unschedulable && { ...fresh, ...settled }),
      [NVSENTINEL.stateLabel]: record?.labels[NVSENTINEL.stateLabel] ?? 'quarantined',
    },
    annotations: {
      // Where their fault-quarantine runs, it would release a node that has these, even in mid-reboot.
      ...(!isInPool(node) && forNvsentinel),
      ...(cordon && isKarpenterNode(node) && KARPENTER_HANDS_OFF),
    },
  };
}

/** In the order of the config, which breaks ties. */
export function ruleSetsInForce({ policy, findings }: OpenSituation): RuleSet[] {
  return policy.quarantine.ruleSets.filter((set) => findings.counting.some(({ ruleSets }) => ruleSets.includes(set)));
}

/** Among taints with one key and value, the highest priority picks the effect. A key and effect has one value. */
export function rankTaints(ruleSets: RuleSet[], kept: Taint[] = []): Taint[] {
  const chosen: Taint[] = [];
  for (const taint of [...byPriority(ruleSets).flatMap((ruleSet) => ruleSet.taint ?? []), ...kept]) {
    const rival = ({ key, value = '', effect }: Taint): boolean =>
      key === taint.key && (value === (taint.value ?? '') || effect === taint.effect);
    if (!chosen.some(rival)) chosen.push(taint);
  }
  return chosen;
}

export function rankLabels(ruleSets: RuleSet[]): Label[] {
  const labels = byPriority(ruleSets).flatMap((ruleSet) => ruleSet.label ?? []);
  return labels.filter((label, index) => labels.findIndex(({ key }) => key === label.key) === index);
}

/** Highest first. Of equals, the later set in the config wins. */
function byPriority(ruleSets: RuleSet[]): RuleSet[] {
  return ruleSets.toReversed().sort((a, b) => b.priority - a.priority);
}

function fingerprintOf(counting: Counted[]): string {
  const parts = counting.map(({ fault, ruleSets, forced }) => [
    fault.id,
    actionAskedBy(fault.event),
    forced,
    ruleSets.map((ruleSet) => ruleSet.name),
  ]);
  return digest(JSON.stringify(parts));
}
