import { drainContext, planDrain, podsInTheWay } from '../core/drain/plan.js';
import type { DrainScope } from '../core/drain/progress.js';
import type { DrainContext } from '../core/drain/terms.js';
import { claimsOf, lingeringVolumes, volumeWaits, type VolumeWait } from '../core/drain/volumes.js';
import type { Pod } from '../core/kubernetes.js';
import type { OpenSituation } from '../core/situation.js';
import { volumesBehind } from '../platform/kube/volumes.js';
import type { NodeContext } from './context.js';

/** The last check before a repair: no pod is in the way, and no volume is waited for. */
export async function isDrained(
  ctx: NodeContext,
  current: OpenSituation,
  scope: DrainScope,
  pods: Pod[],
): Promise<boolean> {
  const context = drainContext(current, scope, pods, ctx.namespace);
  return (
    podsInTheWay(planDrain(pods, context)).length === 0 && (await volumesInTheWay(ctx, pods, context)).length === 0
  );
}

/** It makes no call unless the node has volumes, and a pod that stays has a claim. */
export async function volumesInTheWay(ctx: NodeContext, staying: Pod[], context: DrainContext): Promise<VolumeWait[]> {
  if (lingeringVolumes(context).length === 0) return [];
  return volumeWaits(context, await volumesBehind(ctx.kube, claimsOf(staying), ctx.signal));
}
