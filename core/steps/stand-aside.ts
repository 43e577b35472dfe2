import { scopeOf } from '../drain/progress.js';
import { nameFaults } from '../faults/describe.js';
import type { Node } from '../kubernetes.js';
import { isHeldByNvsentinel } from '../marks/nvsentinel.js';
import { isMarked, RECORD_ANNOTATION, recordOn } from '../marks/record.js';
import { rankLabels, ruleSetsInForce, wantedMarks } from '../marks/wanted.js';
import type { Label, Policy } from '../policy.js';
import { chooseRepair } from '../repair/ladder.js';
import { selects } from '../selector.js';
import type { OpenSituation } from '../situation.js';
import type { Explanation } from '../status.js';
import { followRequests } from './requests.js';
import { park, type Step } from './step.js';

type Reason = Explanation & { dryRun?: true };

const LEFT_TO_NVSENTINEL: Explanation = {
  phase: 'needs-attention',
  waitingFor: 'NVSentinel, which has quarantined this node',
  remedy: 'let it finish, or stop its modules and run lazaret adopt',
};

/** Whether the Node is neither opted out nor in a dry run. It reads only labels. */
export function isManaged(node: Node, policy: Policy): boolean {
  return !optOutOf(node, policy) && !policy.dryRun && selects(policy.enforceSelector, node.metadata.labels);
}

/** Whoever writes `False` means it too. */
function optOutOf({ metadata: { labels = {} } }: Node, policy: Policy): Label | undefined {
  return policy.quarantine.skipNodeLabels.find(
    ({ key, value }) => Object.hasOwn(labels, key) && labels[key]?.toLowerCase() === value.toLowerCase(),
  );
}

/** Why nothing may be done to this Node, release included. */
export function reasonToStandAside(node: Node, policy: Policy): Reason | undefined {
  const { name, labels } = node.metadata;
  const optOut = optOutOf(node, policy);
  if (optOut) {
    const waitingFor = `the label ${optOut.key}=${optOut.value} to go`;
    return { phase: 'opted-out', waitingFor, remedy: `kubectl label node ${name} ${optOut.key}-` };
  }
  if (policy.dryRun) return { phase: 'held', dryRun: true, waitingFor: 'dry run to end', remedy: 'set dryRun: false' };
  if (!selects(policy.enforceSelector, labels)) {
    const remedy = `label the node to match enforceSelector (${policy.enforceSelector})`;
    return { phase: 'held', dryRun: true, waitingFor: 'dry run to end', remedy };
  }
  if (isMarked(node) && !recordOn(node)) {
    return {
      phase: 'needs-attention',
      waitingFor: `a person: the annotation ${RECORD_ANNOTATION} is damaged or from a newer release`,
      remedy: `upgrade Lazaret, or remove the marks by hand and run kubectl annotate node ${name} ${RECORD_ANNOTATION}-`,
    };
  }
  return isHeldByNvsentinel(node) ? LEFT_TO_NVSENTINEL : undefined;
}

export function standAside(current: OpenSituation): Step | undefined {
  const { node, policy, findings, ledger } = current;
  const reason = reasonToStandAside(node, policy);
  if (!reason) return undefined;
  const { dryRun, ...explanation } = reason;
  const following = followRequests(current);
  if (following) return { ...following, explanation };
  if (!isMarked(node) && findings.counting.length === 0 && !ledger.hold) {
    return isHeldByNvsentinel(node) ? park(dryRun ? LEFT_TO_NVSENTINEL : explanation) : undefined;
  }
  return park(
    dryRun ? { ...explanation, waitingFor: `${explanation.waitingFor}: would ${intentions(current)}` } : explanation,
  );
}

/** What would be done to the node, in words. */
function intentions(current: OpenSituation): string {
  const { findings, ledger, policy, now } = current;
  if (findings.counting.length === 0 && !ledger.hold) return 'release the node';
  const { cordon, taints } = wantedMarks(current, ledger.hold !== undefined);
  const faults = ledger.hold ? [] : findings.cordoning.map(({ fault }) => fault);
  const { plan, served, unrepairable } = chooseRepair(faults, ledger, policy, now);
  const { skip } =
    plan && policy.remediation.enabled ? scopeOf(plan.effect, served, unrepairable) : scopeOf(undefined, [], faults);
  const labels = rankLabels(ruleSetsInForce(current));
  const acts = [
    ...(cordon ? ['cordon'] : []),
    ...taints.map(({ key, value, effect }) => `taint ${key}=${value ?? ''}:${effect}`),
    ...labels.map(({ key, value }) => `label ${key}=${value}`),
    ...(faults.length > 0 && policy.drain.enabled && !skip ? ['drain'] : []),
    ...(faults.length > 0 && policy.remediation.enabled ? [plan?.action ?? 'ask for a person'] : []),
  ];
  const cause = ledger.hold
    ? `the hold ${ledger.hold.ticket}`
    : nameFaults(findings.counting.map(({ fault }) => fault));
  return `${acts.join(', ') || 'annotate'} for ${cause}`;
}
