import type { Pod } from '../../core/kubernetes.js';
import type { Ledger } from '../../core/ledger.js';
import type { Purpose } from '../../core/repair/request.js';
import { gpuFault, gpuUuid, type SandboxEvent } from '../../tools/sandbox/cluster/index.js';
import type { Rig } from './rig.js';

export const UNLIMITED = { breaker: { enabled: false }, budgets: [] };

/** A Job for any purpose. The simulated kubelet does what the node's knobs say. */
export const ANY_JOB = {
  spec: {
    template: { spec: { containers: [{ name: 'main', image: 'simulated' }], terminationGracePeriodSeconds: 1 } },
  },
};

/** A fault that asks for a reset of one GPU. */
export function resetFault(node: string, gpu = 0, overrides: Partial<SandboxEvent> = {}) {
  const entitiesImpacted = [
    { entityType: 'GPU', entityValue: String(gpu) },
    { entityType: 'GPU_UUID', entityValue: gpuUuid(node, gpu) },
  ];
  return gpuFault(node, { recommendedAction: 'COMPONENT_RESET', entitiesImpacted, ...overrides });
}

/** A fault that asks for a ladder of the test's own. */
export function faultFor(node: string, ladder: string, overrides: Partial<SandboxEvent> = {}) {
  return gpuFault(node, { recommendedAction: 'CUSTOM', customRecommendedAction: ladder, ...overrides });
}

export async function ledgerIn(rig: Rig, node: string) {
  return (await rig.db.collection<{ _id: string; ledger: Ledger }>('ledgers').findOne({ _id: node }))?.ledger;
}

export async function requestsIn(rig: Rig, node: string, purpose?: Purpose) {
  const requests = (await ledgerIn(rig, node))?.orders ?? [];
  return requests.filter((request) => request.purpose === (purpose ?? request.purpose));
}

/** Each order as `reboot succeeded`. */
export async function requestLines(rig: Rig, node: string) {
  return (await requestsIn(rig, node)).map(({ action, state }) => `${action} ${state}`);
}

export function repairKinds(rig: Rig, node: string) {
  return rig.repairs(node).map(({ kind }) => kind);
}

/** Whether the pod is there, and nobody has asked it to go. */
export async function isUntouched(rig: Rig, pod: Pod) {
  const found = await rig.pod(pod);
  return found?.metadata.uid === pod.metadata.uid && !found.metadata.deletionTimestamp;
}

export function eventsAbout(rig: Rig, name: string, reason: string) {
  const query = { fieldSelector: `involvedObject.name=${name},reason=${reason}` };
  return rig.kube.list<{ message: string }>('/api/v1/events', { query });
}
