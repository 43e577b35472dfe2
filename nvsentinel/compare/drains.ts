/** Compares drains: whether there is one, and which pods it takes as far as the node still shows that. */
import { drainContext, planDrain, podsInTheWay } from '../../core/drain/plan.js';
import { holdsAnyOf, podName } from '../../core/drain/pods.js';
import { policyFor } from '../../core/drain/terms.js';
import { conditionOf, type Pod } from '../../core/kubernetes.js';
import type { DrainSettings } from '../../core/policy.js';
import { plural } from '../../core/text.js';
import type { Finding } from './causes.js';
import { whyOnlyOurs } from './fault-causes.js';
import type { Mismatch } from './notes.js';
import { gpusToReset, type Report } from './report.js';
import { takenNow, whyUntreated, type Sides, type Verdict } from './sides.js';
import type { Reported } from './their-quarantine.js';

const NO_DRAIN = 'no drain';

/** For an event that they drain for. */
export function judgeTheirDrain(fault: Reported, sides: Sides): Mismatch | undefined {
  const { shadow } = sides;
  if (shadow.hasDrained) return undefined;
  const finding = whyUntreated(fault, sides) ?? { cause: shadow.policy.drain.enabled ? 'drain-skip' : 'drain-off' };
  return { decision: 'drain', nvsentinel: 'drain', lazaret: NO_DRAIN, about: fault, findings: [finding.cause] };
}

export function judgeOurDrain(sides: Sides): Mismatch | undefined {
  const { theirs, shadow, setting } = sides;
  if (theirs.drainEndsAt !== undefined || !shadow.drainScope()) return undefined;
  const wanting = shadow.findings.cordoning.filter(({ fault }) => !fault.event.drainOverrides?.skip);
  const reasons = wanting.map((counted): Verdict | undefined => {
    const origin = takenNow(counted, sides);
    if (!origin) return { cause: whyOnlyOurs(counted, shadow, setting) };
    if (origin.drain === 'Failed') return { cause: origin.lacksGpu ? 'no-gpu-uuid' : undefined };
    if (origin.event?.drainOverrides?.skip) return { cause: 'one-report' };
    return origin.at < setting.settledAt && origin.status !== 'Cancelled' ? { cause: undefined } : undefined;
  });
  const about = wanting[0] && shadow.originOf(wanting[0]);
  if (!reasons.every((reason) => reason !== undefined)) return undefined;
  return {
    decision: 'drain',
    nvsentinel: NO_DRAIN,
    lazaret: 'drain',
    about,
    findings: reasons.map(({ cause }) => cause),
  };
}

/** Finds the pods that their finished drain has left on the node, and that would be in Lazaret's way. */
export function judgePods(pods: Pod[], ownNamespace: string, { theirs, shadow }: Sides): Mismatch | undefined {
  const drains = [...theirs.drains.values()];
  const scope = shadow.drainScope();
  const last = drains.at(-1);
  if (!scope || !last || theirs.isStillDraining) return undefined;
  // Creation times are cut to the second.
  const older = pods.filter(({ metadata }) => Date.parse(metadata.creationTimestamp) + 1000 <= (last.drainedAt ?? 0));
  const left = podsInTheWay(planDrain(older, drainContext(shadow.situation(), scope, older, ownNamespace)));
  if (left.length === 0) return undefined;
  return {
    decision: 'drain',
    nvsentinel: `leave ${plural(left.length, 'pod')}`,
    lazaret: left.length > 1 ? 'drain them' : 'drain it',
    about: last,
    findings: left.map((pod) => whyLeft(pod, drains, shadow.policy.drain)),
    pods: left.map(podName).sort(),
  };
}

function whyLeft(pod: Pod, drains: Report[], settings: DrainSettings): Finding {
  const sparesIt = (drain: Report): boolean => {
    const gpus = gpusToReset(drain) ?? [];
    return gpus.length > 0 && !holdsAnyOf(pod, gpus.slice(0, 1));
  };
  const ready = conditionOf(pod, 'Ready');
  const drainedAt = Math.max(...drains.map((drain) => drain.drainedAt ?? 0));
  const outSince = pod.metadata.deletionTimestamp ?? (ready?.status === 'False' ? ready.lastTransitionTime : undefined);
  if (Date.parse(outSince ?? '') < drainedAt) return 'unready-pod';
  if (drains.every(sparesIt)) return 'drain-scope';
  // The import ends their entries with one for all other pods.
  const policy = policyFor(pod, settings);
  const isLastResort = policy === settings.policies.at(-1) && policy?.namespace === '*' && settings.policies.length > 1;
  return !policy || isLastResort ? 'unmatched-pod' : undefined;
}
