/** How medik8s' remediators report. Self-node remediation and fence agents each add to the common contract. */
import { parseDuration } from '../../core/duration.js';
import {
  conditionOf,
  isReady,
  type Condition,
  type Node,
  type Resource,
  type StringMap,
} from '../../core/kubernetes.js';
import type { Observation } from '../../core/repair/lifecycle.js';
import { hasRebooted } from '../../core/repair/machine.js';
import { describeCondition } from './objects.js';
import type { RequestFor } from './provider.js';

const SELF_NODE = 'SelfNodeRemediationTemplate';
const EXCLUSION_LABEL = 'remediation.medik8s.io/exclude-from-remediation';
/** Self-node remediation used this taint for as long as it also cordoned and uncordoned, which was up to 0.11. */
const OLD_SELF_NODE_TAINT = 'medik8s.io/remediation';
const CUT_SHORT = /TimedOut|Timeout|Interrupted/;

export function readRemediation(
  remediation: Resource,
  request: RequestFor<'template'>,
  node: Node | undefined,
): Observation {
  const verdict = conditionOf(remediation, 'Succeeded');
  const isSelfNode = request.task.templateRef.kind === SELF_NODE;
  const unbegun = isSelfNode && !remediation.status?.phase;
  // That the node stays down is then our doing, and proves nothing.
  const staysOff = request.effect === 'reboot' && powersOff(remediation, request.values.node);

  if (verdict?.status === 'False') {
    const why = describeCondition(verdict);
    if (unbegun) return { state: 'refused', why };
    return wasCutShort(remediation, verdict)
      ? { state: 'unconfirmed', why, lasting: staysOff }
      : { state: 'failed', why };
  }
  if (verdict?.status === 'True') {
    return staysOff
      ? {
          state: 'unconfirmed',
          why: 'the fence agent has powered the machine off, and will not power it on',
          lasting: true,
        }
      : { state: 'succeeded' };
  }
  const obstacle = unbegun && obstacleTo(remediation, node);
  if (obstacle) return { state: 'not-begun', why: obstacle, lasting: true };
  // The conditions are optional. Without them, only the Node can tell.
  if (!verdict && node && isReady(node) && hasRebooted(request, node)) return { state: 'succeeded' };
  const takenUp = remediation.metadata.finalizers?.length || (!isSelfNode && remediation.status);
  return takenUp
    ? { state: 'running', why: lastErrorOf(remediation) }
    : { state: 'not-begun', why: 'no remediator has taken it up' };
}

export function hasActed({ state }: Observation): boolean {
  return state !== 'not-begun' && state !== 'refused';
}

export function isCordonedByRemediator(node: Node): boolean {
  return node.spec.taints?.some(({ key }) => key === OLD_SELF_NODE_TAINT) ?? false;
}

/** A fence agent that is killed at its timeout is reported as failed, so only the time that it took tells them apart. */
function wasCutShort({ metadata, spec }: Resource, { reason = '', lastTransitionTime = '' }: Condition): boolean {
  if (reason !== 'FenceAgentFailed') return CUT_SHORT.test(reason);
  const took = Date.parse(lastTransitionTime) - Date.parse(metadata.creationTimestamp);
  try {
    // Both times are cut to the second.
    return took + 1000 > parseDuration(String(spec?.timeout));
  } catch {
    return false;
  }
}

/** `Disabled` is never taken back, so it counts only until the remediation has a phase. */
function obstacleTo(remediation: Resource, node: Node | undefined): string | undefined {
  const disabled = conditionOf(remediation, 'Disabled');
  if (disabled?.status === 'True') return describeCondition(disabled);
  if (node?.metadata.labels?.[EXCLUSION_LABEL] === 'true') return `the node has the label ${EXCLUSION_LABEL}=true`;
  return lastErrorOf(remediation);
}

function lastErrorOf({ status }: Resource): string | undefined {
  return typeof status?.lastError === 'string' && status.lastError ? status.lastError : undefined;
}

function powersOff({ spec }: Resource, node: string): boolean {
  const { sharedparameters, nodeparameters } = (spec ?? {}) as {
    sharedparameters?: StringMap;
    nodeparameters?: Record<string, StringMap>;
  };
  return ['--action', 'action'].some((key) => (nodeparameters?.[key]?.[node] ?? sharedparameters?.[key]) === 'off');
}
