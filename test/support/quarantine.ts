import { WorkflowNotFoundError } from '@temporalio/client';
import type { Node, Taint } from '../../core/kubernetes.js';
import { Journal } from '../../platform/store/journal.js';
import type { LedgerDocument } from '../../platform/store/ledger-document.js';
import { gpuFault, type SandboxEvent } from '../../tools/sandbox/cluster/index.js';
import type { Rig } from './rig.js';
import { until } from './until.js';

export const BROKEN: Taint = { key: 'example.com/broken', value: 'true', effect: 'NoSchedule' };
export const DEGRADED: Taint = { key: 'example.com/degraded', effect: 'PreferNoSchedule' };
export const OPT_OUT = 'lazaret.dev/managed';
export const STATE_LABEL = 'dgxc.nvidia.com/nvsentinel-state';

export function ruleSet(name: string, expression: string, settings: object = { cordon: { shouldCordon: true } }) {
  return { name, match: { all: [{ kind: 'HealthEvent', expression }] }, ...settings };
}

/** No limits. The check of `gpuFault` cordons and taints, and the check `Degraded` only taints and labels. */
export function configWith(...ruleSets: object[]) {
  const always = [
    ruleSet('broken GPU', "event.checkName == 'GpuXidError'", { cordon: { shouldCordon: true }, taint: BROKEN }),
    ruleSet('degraded', "event.checkName == 'Degraded'", { taint: DEGRADED, label: { key: 'slow', value: 'yes' } }),
  ];
  return { breaker: { enabled: false }, budgets: [], quarantine: { ruleSets: [...always, ...ruleSets] } };
}

/** A fault that no repair can mend, so that its node stays in `needs-attention` until the test moves on. */
export function lastingFault(node: string, fields: Partial<SandboxEvent> = {}) {
  return gpuFault(node, { recommendedAction: 'CONTACT_SUPPORT', ...fields });
}

/** The parts of a Node that a quarantine writes to. */
export function writtenParts({ metadata, spec }: Node) {
  return { labels: metadata.labels ?? {}, annotations: metadata.annotations ?? {}, spec };
}

export function pathOfNode(name: string) {
  return new RegExp(`/nodes/${name}$`);
}

/** Waits until the node's acknowledged events are all in its ledger, and returns its status. */
export async function folded(rig: Rig, node: string) {
  const journal = new Journal(rig.db, 0);
  await until(`the events of ${node} to be folded`, async () => (await journal.pendingFor(node)).length === 0);
  return rig.status(node);
}

/**
 * The handle of the node's latest run, once that has been told of every acknowledged event.
 * A cordon or a phase does not show that a workflow exists: the breaker's pass makes both before it is started.
 */
export async function workflowOf(rig: Rig, node: string) {
  await folded(rig, node);
  const ledgers = rig.db.collection<LedgerDocument>('ledgers');
  const isOwed = () => ledgers.countDocuments({ _id: node, wake: { $exists: true } });
  await until(`the workflow of ${node} to be signalled`, async () => !(await isOwed()));
  return rig.temporal.workflow.getHandle(`node/${node}`);
}

/** Waits until the node's workflow has heard all, and no step runs or is being retried, but for those that `mayRun`. */
export async function idle(rig: Rig, node: string, ...mayRun: string[]) {
  await until(`the workflow of ${node} to be idle`, async () => {
    const { status, raw } = await (await workflowOf(rig, node)).describe();
    const steps = (raw.pendingActivities ?? []).map(({ activityType }) => activityType!.name!);
    return status.name === 'COMPLETED' || (!raw.pendingWorkflowTask && steps.every((step) => mayRun.includes(step)));
  });
}

/**
 * Has the workflow decide on all that has happened so far and act on it, and returns the node's status.
 * Only then does it mean something that the node has not changed.
 */
export async function actedOn(rig: Rig, node: string) {
  const workflow = await workflowOf(rig, node);
  await workflow.signal('wake', { revision: 0, summary: 'a test' }).catch((error: unknown) => {
    if (!(error instanceof WorkflowNotFoundError)) throw error;
  });
  await idle(rig, node, 'followOrder', 'withdrawOrder');
  return rig.status(node);
}

/** Waits until the node's episode and its workflow have both ended, and returns the outcome. */
export async function ended(rig: Rig, node: string) {
  const outcome = await rig.outcome(node);
  await (await workflowOf(rig, node)).result();
  return outcome;
}
