import type { Effect, Policy, Task } from '../../../core/policy.js';
import type { Clock } from './clock.js';
import type { Cluster, Work } from './cluster.js';

export const WORK = { apiVersion: 'simulation.lazaret.dev/v1', kind: 'Work' };

/** How a request is going to turn out. */
export interface Fate {
  startsAfter: number;
  takes: number;
  succeeds: boolean;
  /** Called as it finishes. */
  onFinish?: () => void;
}

/** The policy with all its tasks turned into `Work`, and with no address left that could be called. */
export function simulated({ drain, remediation, recovery, ...rest }: Policy): Policy {
  const asWork = ({ timeout }: Task, effect?: Effect): Task => ({
    provider: 'resource',
    timeout,
    template: {
      ...WORK,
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
  const stands = (): boolean =>
    cluster.requests.get(work.name) === work && cluster.nodes.get(work.node)?.metadata.uid === work.nodeUid;
  const takesDown = work.effect === 'reboot' || work.effect === 'replace';
  await clock.sleep(fate.startsAfter);
  if (!stands()) return;
  work.phase = 'Running';
  if (takesDown) cluster.setReady(work.node, false);

  await clock.sleep(fate.takes);
  if (!stands()) return;
  work.phase = fate.succeeds ? 'Succeeded' : 'Failed';
  if (work.deleted) cluster.requests.delete(work.name);
  if (fate.succeeds && work.effect === 'replace') cluster.deleteNode(work.node);
  else if (takesDown) cluster.setReady(work.node, true, { rebooted: true });
  cluster.emit('stirred', work.node);
  fate.onFinish?.();
}
