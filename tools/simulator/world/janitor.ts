/** Reboots and replacements go through NVSentinel's janitor, as they do by default. */
import type { Condition } from '../../../core/kubernetes.js';
import type { Clock } from './clock.js';
import type { Cluster, Fate, Work } from './cluster.js';

export const JANITOR = 'janitor.dgxc.nvidia.com/v1alpha1';

const UNSENT = { type: 'SignalSent', status: 'False' };
const SENT = { type: 'SignalSent', status: 'True' };

/** What a request shows while it waits. One that waits for the node's lock shows nothing. */
const WAITING: Partial<Record<NonNullable<Fate['obstacle']>, Condition[]>> = {
  approval: [UNSENT, { type: 'ManualMode', status: 'True' }],
  cloud: [{ ...UNSENT, reason: 'Initializing' }],
};

/** Deleting the request stops it only until its signal has gone out. */
export async function playJanitor(work: Work, fate: Fate, cluster: Cluster, clock: Clock): Promise<void> {
  const { node } = work;
  const { obstacle } = fate;
  const isUp = (): Promise<void> => waitWhile(() => cluster.janitorDown, clock);
  const show = async (phase: Work['phase'], conditions: Condition[]): Promise<void> => {
    await isUp();
    cluster.updateRequest(work, { phase, conditions });
  };

  if (obstacle === 'lock' || obstacle === 'busy') maintainForSomeoneElse(node, fate.startsAfter, cluster, clock);
  if (obstacle === 'busy')
    return show('Failed', [{ type: 'NodeReady', status: 'False', reason: 'NodeAlreadyUnderMaintenance' }]);
  if (obstacle && WAITING[obstacle] && !cluster.locked.has(node)) await show('Pending', WAITING[obstacle]);
  await clock.sleep(fate.startsAfter);
  await waitWhile(() => cluster.janitorDown || cluster.locked.has(node), clock);
  if (!cluster.stands(work)) return;
  if (obstacle === 'refusal') return show('Failed', [{ ...UNSENT, reason: 'Failed' }]);

  cluster.updateRequest(work, { phase: 'Running', conditions: [SENT] });
  const landing = land(work, fate, cluster, clock);
  await (fate.givesUpAfter === undefined ? landing : clock.sleep(fate.givesUpAfter));
  await show(fate.succeeds ? 'Succeeded' : 'Failed', [SENT]);
}

async function land(work: Work, fate: Fate, cluster: Cluster, clock: Clock): Promise<void> {
  const { node, nodeUid, effect } = work;
  const isThere = (): boolean => cluster.nodes.get(node)?.metadata.uid === nodeUid;
  if (fate.isLost) return;
  cluster.signals.add(work);
  await clock.sleep(fate.landsAfter ?? 0);
  if (isThere() && !fate.staysReady) cluster.setReady(node, false);
  if (isThere()) cluster.emit('landed', work);

  await clock.sleep(fate.takes);
  cluster.signals.delete(work);
  if (!isThere()) return;
  if (effect === 'replace') cluster.deleteNode(node);
  else cluster.setReady(node, true, { rebooted: true });
  fate.onFinish?.();
}

function maintainForSomeoneElse(node: string, takes: number, cluster: Cluster, clock: Clock): void {
  cluster.locked.add(node);
  clock.after(takes, () => {
    cluster.locked.delete(node);
    cluster.emit('stirred', node);
  });
}

async function waitWhile(isTrue: () => boolean, clock: Clock): Promise<void> {
  while (isTrue()) await clock.sleep(5000);
}
