import { scopeOf } from '../drain/progress.js';
import { nameFaults } from '../faults/describe.js';
import type { Node } from '../kubernetes.js';
import { labelClashes, taintClashes } from '../marks/clashes.js';
import { isHeldByNvsentinel } from '../marks/nvsentinel.js';
import { isMarked, RECORD_ANNOTATION, recordOn, withoutMarks } from '../marks/record.js';
import { rankLabels, ruleSetsInForce, wantedMarks } from '../marks/wanted.js';
import type { Label, Policy } from '../policy.js';
import type { Intentions } from '../reasons/node-waits.js';
import type { WaitReason } from '../reasons/waits.js';
import { episodeRequests } from '../repair/episode-requests.js';
import { chooseRepair } from '../repair/ladder.js';
import { selects } from '../selector.js';
import type { OpenSituation } from '../situation.js';
import { followRequests, tidyUp, withdrawUnbegun } from './requests.js';
import { park, type Step } from './step.js';

/** Whether the Node is neither opted out nor in a dry run. It reads only labels. */
export function isManaged(node: Node, policy: Policy): boolean {
  return !optOutOf(node, policy) && !policy.dryRun && selects(policy.enforceSelector, node.metadata.labels);
}

/** Whoever writes `False` means it too. */
export function optOutOf({ metadata: { labels = {} } }: Node, policy: Policy): Label | undefined {
  return policy.quarantine.skipNodeLabels.find(
    ({ key, value }) => Object.hasOwn(labels, key) && labels[key]?.toLowerCase() === value.toLowerCase(),
  );
}

/** Why nothing may be done to this Node, release included. */
export function reasonToStandAside(node: Node, policy: Policy): WaitReason | undefined {
  const { dryRun, enforceSelector } = policy;
  const optOut = optOutOf(node, policy);
  if (optOut) return { code: 'opted-out', ...optOut };
  if (dryRun) return { code: 'dry-run' };
  if (!selects(enforceSelector, node.metadata.labels)) return { code: 'dry-run', enforceSelector };
  if (isMarked(node) && !recordOn(node)) return { code: 'unreadable-record', annotation: RECORD_ANNOTATION };
  return isHeldByNvsentinel(node) ? { code: 'left-to-nvsentinel' } : undefined;
}

export function standAside(current: OpenSituation): Step | undefined {
  const { node, policy, findings, ledger } = current;
  const reason = reasonToStandAside(node, policy);
  if (!reason) return undefined;
  const isOwnDoing = reason.code === 'opted-out' && isHandedToProvider(current);
  const ownStep = isOwnDoing && (followRequests(current) ?? tidyUp(current, 'repair'));
  if (ownStep) return ownStep;
  const following = withdrawUnbegun(current) ?? followRequests(current);
  if (following) return { ...following, reason };
  if (!isMarked(node) && findings.counting.length === 0 && !ledger.hold) {
    return isHeldByNvsentinel(node)
      ? park(reason.code === 'dry-run' ? { code: 'left-to-nvsentinel' } : reason)
      : undefined;
  }
  return park(reason.code === 'dry-run' ? { ...reason, would: intentions(current) } : reason);
}

/** For an ExternalRemediationRequest, the janitor opts the node out, and taints it with the request's name. */
function isHandedToProvider({ ledger, node }: OpenSituation): boolean {
  const names = episodeRequests(ledger, 'repair').map(({ name }) => name);
  return node.spec.taints?.some(({ value = '' }) => names.includes(value)) ?? false;
}

/** What would be done to the node. */
function intentions(current: OpenSituation): Intentions | 'release' {
  const { node, findings, ledger, policy, now } = current;
  if (findings.counting.length === 0 && !ledger.hold) return 'release';
  const { cordon, taints } = wantedMarks(current, ledger.hold !== undefined);
  const faults = ledger.hold ? [] : findings.cordoning.map(({ fault }) => fault);
  const { plan, served, unrepairable } = chooseRepair(faults, ledger, policy, now, node);
  const { skip } =
    plan && policy.remediation.enabled ? scopeOf(plan.effect, served, unrepairable) : scopeOf(undefined, [], faults);
  const theirs = withoutMarks(node);
  const labels = rankLabels(ruleSetsInForce(current)).filter((label) => !labelClashes(theirs, label));
  const acts = [
    ...(cordon ? ['cordon'] : []),
    ...taints
      .filter((taint) => !taintClashes(theirs, taint))
      .map(({ key, value, effect }) => `taint ${key}=${value ?? ''}:${effect}`),
    ...labels.map(({ key, value }) => `label ${key}=${value}`),
    ...(faults.length > 0 && policy.drain.enabled && !skip ? ['drain'] : []),
    ...(faults.length > 0 && policy.remediation.enabled ? [plan?.action ?? 'ask for a person'] : []),
  ];
  const cause = ledger.hold
    ? `the hold ${ledger.hold.ticket}`
    : nameFaults(findings.counting.map(({ fault }) => fault));
  return { acts, cause };
}
