import type { Effect, Policy, Task } from '../../../core/policy.js';
import { takesNodeDown } from '../../../core/repair/request.js';
import type { Clock } from './clock.js';
import type { Cluster, Fate, Work } from './cluster.js';
import { JANITOR, playJanitor } from './janitor.js';

export const WORK = { apiVersion: 'simulation.lazaret.dev/v1', kind: 'Work' };
export const SIGNAL = { apiVersion: JANITOR, kind: 'RebootNode' };

/** The policy with all its tasks turned into `Work`, and with no address left that could be called. */
export function simulated({ drain, remediation, recovery, ...rest }: Policy): Policy {
  const asWork = ({ timeout, needsPermit }: Task, effect?: Effect): Task => ({
    provider: 'resource',
    timeout,
    needsPermit,
    template: {
      ...(takesNodeDown({ effect }) ? SIGNAL : WORK),
      spec: { node: '{{ node }}', nodeUid: '{{ nodeUid }}', action: '{{ action }}', gpus: '{{ gpuUuids }}', effect },
    },
    success: [{ phase: 'Succeeded' }],
    failure: [{ phase: 'Failed' }],
  });
  const actions = Object.entries(remediation.actions).map(
    ([name, action]) => [name, { ...asWork(action, action.effect), effect: action.effect }] as const,
  );
  const { notice, external } = drain;
  const { collectLogs } = remediation;
  return {
    ...rest,
    drain: {
      ...drain,
      notice: notice && { period: notice.period },
      external: external && { ...external, task: asWork(external.task) },
    },
    remediation: {
      ...remediation,
      actions: Object.fromEntries(actions),
      collectLogs: collectLogs && asWork(collectLogs),
    },
    recovery: { ...recovery, verify: recovery.verify && asWork(recovery.verify) },
  };
}

/** Plays the controller of a request. A replaced machine's successor is up to `fate.onFinish`. */
export async function carryOut(work: Work, fate: Fate, cluster: Cluster, clock: Clock): Promise<void> {
  if (takesNodeDown(work)) return playJanitor(work, fate, cluster, clock);
  await clock.sleep(fate.startsAfter);
  if (!cluster.stands(work)) return;
  cluster.updateRequest(work, { phase: 'Running' });

  await clock.sleep(fate.takes);
  if (!cluster.stands(work)) return;
  if (work.deleted) cluster.requests.delete(work.name);
  cluster.updateRequest(work, { phase: fate.succeeds ? 'Succeeded' : 'Failed' });
  fate.onFinish?.();
}
