/** Nodes as NVSentinel leaves them, and what `adopt` makes of them. */
import { toWire, type HealthEvent } from '../../core/event.js';
import { fold } from '../../core/faults/fold.js';
import type { Node, Resource } from '../../core/kubernetes.js';
import type { Snapshot } from '../../core/situation.js';
import { adopt } from '../../nvsentinel/handover/adopt.js';
import { readMarks } from '../../nvsentinel/handover/annotations.js';
import { repairsOf, type Requests } from '../../nvsentinel/handover/their-repairs.js';
import type { TheirReport } from '../../nvsentinel/store/reports.js';
import { at, fault, gpuNode, healthy, ledgerOf, NOW, patched, settleMarks, snapshotOf } from '../core/support.js';

export function theirNode(
  annotations: Record<string, unknown> = {},
  spec: Node['spec'] = { unschedulable: true },
  event: HealthEvent = fault(),
) {
  const all = { quarantineHealthEvent: [toWire(event)], quarantineHealthEventIsCordoned: 'True', ...annotations };
  const texts = Object.entries(all).map(([key, value]) => [
    key,
    typeof value === 'string' ? value : JSON.stringify(value),
  ]);
  return gpuNode({
    annotations: Object.fromEntries(texts),
    labels: { 'k8saas.nvidia.com/cordon-by': 'NVSentinel' },
    spec,
  });
}

export const noted = (fields: object = {}) => ({
  latestFaultRemediationState: {
    equivalenceGroups: {
      restart: { maintenanceCR: 'theirs', createdAt: at(-30), actionName: 'RESTART_VM', ...fields },
    },
  },
});

export const reboot = (creationTimestamp = at(-30), status = {}) =>
  ({ metadata: { name: 'theirs', creationTimestamp }, spec: { nodeName: 'n1' }, status }) as Resource;

/** The facts after the node has been adopted. */
export function adopted(node: Node, resources: Resource[] = [], fields: Partial<Snapshot> = {}) {
  const snapshot = snapshotOf({ ledger: ledgerOf(), node, ...fields });
  const requests = ['reboot', 'gpu-reset'].map((action) => ({
    action,
    task: snapshot.policy.remediation.actions[action],
    resources: resources.filter(({ spec }) => !!spec?.selector === (action === 'gpu-reset')),
  })) as Requests[];
  const { ledger, patch, result } = adopt(
    { ...snapshot, node },
    { ...readMarks(node, NOW), repairs: repairsOf(node, requests, snapshot.policy, NOW) },
  );
  return { ...snapshot, ledger, node: patched(node, patch), result };
}

export const recovered = (snapshot: Snapshot) =>
  settleMarks({ ...snapshot, ledger: fold(snapshot.ledger, [healthy()], []) }).node as Node;

export function reportOf(id: string, event: HealthEvent, fields: Partial<TheirReport> = {}): TheirReport {
  return { id, createdAt: NOW - 60_000, event, quarantine: 'undecided', drain: '', isSettled: false, ...fields };
}
