import { formatDuration } from '../../core/duration.js';
import { KARPENTER_POOL_LABEL, timeToRepair } from '../../core/karpenter.js';
import type { Policy } from '../../core/policy.js';
import { timeText } from '../../core/duration.js';
import type { Kube } from '../../platform/kube/api.js';
import { readExpiries } from '../../platform/kube/node-claims.js';
import { check, ok, warn, type Finding, type Verdict } from './finding.js';
import { sampleNode } from './sample-node.js';

/** Says nothing in a cluster where Karpenter has no node. */
export async function examineKarpenter(kube: Kube, policy: Policy): Promise<Finding[]> {
  if (!(await sampleNode(kube, KARPENTER_POOL_LABEL))) return [];
  return [...judgeTolerations(policy), await check('Karpenter expiry', () => judgeExpiry(kube))];
}

export function judgeTolerations(policy: Policy): Finding[] {
  return policy.conditions.flatMap((entry) => {
    const { type, status } = entry;
    const toleration = policy.karpenter.repairTolerations.find((one) => one.type === type && one.status === status);
    if (!toleration) return [];
    const needed = timeToRepair(entry, policy);
    const race =
      `its wait, drain and ladder can take ${formatDuration(needed)}, ` +
      `and Karpenter's node repair deletes the node after ${formatDuration(toleration.for)}`;
    const remedy = 'shorten them, or set karpenter.repairTolerations to [] if that repair is off';
    return {
      check: `condition ${type}=${status}`,
      ...(needed < toleration.for ? ok(race) : warn(`${race}; ${remedy}`)),
    };
  });
}

async function judgeExpiry(kube: Kube): Promise<Verdict> {
  const expiries = await readExpiries(kube);
  if (!expiries) return ok('not known, since these credentials cannot list NodeClaims');
  const [nearest] = [...expiries].sort(([, a], [, b]) => a - b);
  if (!nearest) return ok('no NodeClaim expires');
  return ok(`the next node that it deletes for its age is ${nearest[0]}, at ${timeText(nearest[1])}`);
}
