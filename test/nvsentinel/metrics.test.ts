import { beforeEach, expect, it } from 'vitest';
import { drainContext, planDrain } from '../../core/drain/plan.js';
import { WHOLE_NODE } from '../../core/drain/progress.js';
import { reportOn } from '../../core/drain/report.js';
import type { Node, Pod } from '../../core/kubernetes.js';
import { withEpisode } from '../../core/ledger.js';
import { unmarkPatch, type NodePatch } from '../../core/marks/patch.js';
import { missingMarks } from '../../core/marks/record.js';
import type { OpenSituation } from '../../core/situation.js';
import { openSituation } from '../../core/steps/next-step.js';
import { countAsNvsentinel } from '../../nvsentinel/metrics/counters.js';
import { showGauges } from '../../nvsentinel/metrics/gauges.js';
import type { Store } from '../../platform/store/store.js';
import { happenings } from '../../platform/telemetry/happenings.js';
import { registry } from '../../platform/telemetry/metrics.js';
import { decide, snapshotOf, fault, ledgerOf, patched, policyOf, settleMarks } from '../core/support.js';

const match = { all: [{ kind: 'HealthEvent', expression: 'true' }] };
const ruleSets = [
  { name: 'all', match, cordon: { shouldCordon: true }, taint: { key: 'bad' }, label: { key: 'why', value: 'gpu' } },
];
const policy = policyOf({
  quarantine: { ruleSets },
  drain: { policies: [{ namespace: 'batch', mode: 'DeleteAfterTimeout' }] },
});
const snapshot = snapshotOf({
  policy,
  ledger: ledgerOf(fault({ recommendedAction: 'CONTACT_SUPPORT', quarantineOverrides: { force: true, skip: false } })),
});
const quarantined = openSituation(settleMarks(snapshot)) as OpenSituation;

const shown = async () => (await registry.metrics()).split('\n');

countAsNvsentinel(() => policy);
beforeEach(() => registry.resetMetrics());

it('marks are counted as they go on and come off', async () => {
  const { patch } = decide(snapshot).step as { patch: NodePatch };
  happenings.emit('nodePatched', snapshot.node as Node, patch);
  const marked = patched(snapshot.node as Node, patch);
  const uncordoned = { ...marked, spec: { taints: marked.spec.taints } };
  happenings.emit('nodePatched', uncordoned, unmarkPatch(uncordoned, missingMarks(uncordoned)) as NodePatch);
  expect(await shown()).toEqual(
    expect.arrayContaining([
      'fault_quarantine_taints_applied_total{taint_key="bad",taint_effect="NoSchedule"} 1',
      'fault_quarantine_taints_removed_total{taint_key="bad",taint_effect="NoSchedule"} 1',
      'fault_quarantine_labels_applied_total{label_key="why"} 1',
      'fault_quarantine_labels_removed_total{label_key="why"} 1',
      'fault_quarantine_nodes_manually_uncordoned_total{node="n1"} 1',
      'fault_quarantine_cordons_removed_total 0',
    ]),
  );
});

it('a waiting drain shows what it waits for, and counts as cancelled when it is dropped', async () => {
  const pods = ['batch', 'train'].map((namespace) => ({
    metadata: { name: 'p', namespace, uid: namespace },
    spec: { containers: [] },
  })) as unknown as Pod[];
  const context = drainContext(quarantined, WHOLE_NODE, pods, 'lazaret');
  const ledger = withEpisode(quarantined.ledger, {
    drain: { ...context.progress, report: reportOn(planDrain(pods, context)) },
  });
  const store = {
    ledgers: { documents: { find: () => ({ toArray: async () => [{ _id: 'n1', ledger }] }) } },
    fleet: { breaker: async () => ({}) },
    journal: { countPending: async () => 0 },
  };
  await showGauges(store as unknown as Store, policy);
  happenings.emit('ledgerSaved', snapshot.ledger, ledger);
  happenings.emit('ledgerSaved', ledger, quarantined.ledger);
  expect(await shown()).toEqual(
    expect.arrayContaining([
      'node_drainer_queue_depth 1',
      'node_drainer_waiting_for_timeout{node="n1"} 1',
      `node_drainer_awaiting_completion_event_timestamp_seconds{node="n1"} ${snapshot.now / 1000}`,
      'node_drainer_cancelled_event_total{node="n1",check_name="GpuXidError"} 1',
      'fault_remediation_unsupported_actions_total{action="CONTACT_SUPPORT",node_name="n1"} 1',
    ]),
  );
});
