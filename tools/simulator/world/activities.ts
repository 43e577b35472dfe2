import { drainOnce } from '../../../activities/drain-pass.js';
import { reportFailure } from '../../../activities/failures.js';
import { followOnce } from '../../../activities/follow-once.js';
import { nodeActivities } from '../../../activities/node-activities.js';
import type { NodeActivities } from '../../../contract/activities.js';
import { sameValue } from '../../../core/equality.js';
import { retryOnConflict } from '../../../platform/store/documents.js';
import { tolerate, type Host } from './host.js';
import type { Link } from './network.js';

/** Ends one look of an activity that would wait on a watch. The simulator calls it again when that is worthwhile. */
export class NotYet extends Error {
  constructor(readonly changesAt = Infinity) {
    super('nothing has changed');
  }
}

/** The real activities of a node, for one try over `link`. */
export function activitiesOver(host: Host, link: Link, { isLocal }: { isLocal: boolean }): NodeActivities {
  return nodeActivities({
    async run(step, node, work) {
      const ctx = { ...host.contextOver(link), node, signal: new AbortController().signal };
      try {
        return await work(ctx);
      } catch (error) {
        if (error instanceof NotYet) throw error;
        tolerate(host.clock, error);
        throw await reportFailure(ctx, step, error);
      }
    },
    isLocal: () => isLocal,
    async drain(ctx) {
      const pass = await retryOnConflict(() => drainOnce(ctx));
      const same = pass?.report.blockers[0] && !pass.wasFailing && sameValue(pass.report, pass.earlier);
      // A budget that opens stirs the node, so only a pod that was held back needs a timer.
      if (same) throw new NotYet(Math.min(pass.changesAt, (pass.asked ? undefined : pass.retryAt) ?? Infinity));
      return 'looked';
    },
    async follow(ctx) {
      const followed = await followOnce(ctx);
      if (followed.change !== undefined) return followed.change;
      throw new NotYet(followed.request.withdrawal ? Infinity : followed.lookAgainAt);
    },
  });
}
