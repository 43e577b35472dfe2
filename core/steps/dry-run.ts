/** What a node in dry run says of its next step. */
import { scopeOf } from '../drain/progress.js';
import { nameFaults } from '../faults/describe.js';
import { labelClashes, taintClashes } from '../marks/clashes.js';
import { NVSENTINEL } from '../marks/nvsentinel.js';
import { filterMap, hasTaint, withoutMarks } from '../marks/record.js';
import { rankLabels, ruleSetsInForce, wantedMarks } from '../marks/wanted.js';
import type { Intentions } from '../reasons/node-waits.js';
import type { WaitReason } from '../reasons/waits.js';
import { isDrainedForHold } from '../recovery/hold.js';
import { chooseRepair } from '../repair/ladder.js';
import type { OpenSituation } from '../situation.js';
import { keepOnHold } from './hold.js';
import { recover } from './recover.js';
import { repair } from './repair.js';
import { park, type Step } from './step.js';

type DryRun = Extract<WaitReason, { code: 'dry-run' }>;

/** A node that has marks, as an adopted one does, may be far into its episode. */
export function rehearse(current: OpenSituation, dryRun: DryRun): Step {
  const canGoOn = current.record && (current.record.cordon || current.findings.cordoning.length === 0);
  const next = canGoOn ? (keepOnHold(current) ?? repair(current) ?? recover(withFaultsUnlisted(current))) : undefined;
  if (next?.kind === 'wait' && next.reason) return park({ code: 'would-wait', dryRun, next: next.reason }, next.until);
  const verifies = next?.kind === 'order' && next.plan.purpose === 'verify';
  return park({ ...dryRun, would: verifies ? 'verify' : intentions(current) });
}

/** The tidying of an annotation would hide the wait that comes after it. */
function withFaultsUnlisted(current: OpenSituation): OpenSituation {
  const { node } = current;
  const annotations = filterMap(node.metadata.annotations, (key) => key !== NVSENTINEL.events);
  return { ...current, node: { ...node, metadata: { ...node.metadata, annotations } } };
}

function intentions(current: OpenSituation): Intentions | 'release' {
  const { node, record, findings, ledger, policy, now } = current;
  if (findings.counting.length === 0 && !ledger.hold) return 'release';
  const { cordon, taints } = wantedMarks(current, ledger.hold !== undefined);
  const faults = ledger.hold ? [] : findings.cordoning.map(({ fault }) => fault);
  const { plan, served, unrepairable } = chooseRepair(faults, ledger, policy, now, node);
  const { skip } =
    plan && policy.remediation.enabled ? scopeOf(plan.effect, served, unrepairable) : scopeOf(undefined, [], faults);
  const theirs = withoutMarks(node);
  const labels = rankLabels(ruleSetsInForce(current)).filter(
    (label) => !labelClashes(theirs, label) && record?.labels[label.key] !== label.value,
  );
  const acts = [
    ...(cordon && !record?.cordon ? ['cordon'] : []),
    ...taints
      .filter((taint) => !taintClashes(theirs, taint) && !hasTaint(record?.taints, taint))
      .map(({ key, value, effect }) => `taint ${key}=${value ?? ''}:${effect}`),
    ...labels.map(({ key, value }) => `label ${key}=${value}`),
    ...((faults.length > 0 || isDrainedForHold(ledger)) && policy.drain.enabled && !skip ? ['drain'] : []),
    ...(faults.length > 0 && policy.remediation.enabled ? [plan?.action ?? 'ask for a person'] : []),
  ];
  const cause = ledger.hold
    ? `the hold ${ledger.hold.ticket}`
    : nameFaults(findings.counting.map(({ fault }) => fault));
  return { acts, cause };
}
