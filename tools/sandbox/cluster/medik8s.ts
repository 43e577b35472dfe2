import type { Condition, Node, Resource, Taint } from '../../../core/kubernetes.js';
import { KINDS } from './kinds.js';
import { milliseconds, nodeSetting } from './knobs.js';
import { killPods, podsOn, reboot } from './machine.js';
import { Reporter } from './reporter.js';
import type { Simulation } from './simulation.js';
import { condition } from './status.js';
import type { Task } from './task.js';
import { awaitVerdict } from './verdict.js';

const KIND = KINDS.SelfNodeRemediation;
const TIMED_OUT_ANNOTATION = 'remediation.medik8s.io/nhc-timed-out';
const NODE_ANNOTATION = 'remediation.medik8s.io/node-name';
const EXCLUSION_LABEL = 'remediation.medik8s.io/exclude-from-remediation';
const FINALIZER = 'self-node-remediation.medik8s.io/snr-finalizer';
const OLD_TAINT = { key: 'medik8s.io/remediation', value: 'self-node-remediation', effect: 'NoExecute' };
const NEW_TAINT = { key: 'remediation.medik8s.io/self-node-remediation', effect: 'NoSchedule' };
const OUT_OF_SERVICE = { key: 'node.kubernetes.io/out-of-service', value: 'nodeshutdown', effect: 'NoExecute' };
const CLEAN_UP_MS = 300;
const REAL_TIMER_MS = 180_000;

/** By UID. The version is a knob of the Node, and still matters once that has gone. */
const begunByOld = new Set<string>();

/** medik8s' self-node remediation. It reports success when a timer runs out, whether or not the node has rebooted. */
export function startMedik8s(simulation: Simulation): void {
  simulation.control<Resource>({
    kind: KIND,
    wants: (request) => JSON.stringify([hasTimedOut(request), Boolean(request.metadata.deletionTimestamp)]),
    async run(task, request) {
      const reporter = new Reporter(task, KIND, request);
      if (request.metadata.deletionTimestamp) return cleanUp(task, request, reporter);
      if (hasTimedOut(request)) return reporter.write({}, ...outcome(false, 'RemediationTimeoutByNHC'));
      if (request.status?.phase) return;
      const node = await awaitGoAhead(task, nodeOf(request), reporter);
      if (!node) return;
      await fence(task, request, node, reporter);
      const verdict = await awaitVerdict(task, node.metadata.name, 'repair');
      if (verdict?.entry === 'succeed')
        simulation.start(async (agent) => void (await reboot(agent, verdict.node, verdict.turn)));
      await finishFencing(task, request, node, reporter);
    },
  });
}

/** Reports each obstacle in the real order, and waits for it to go. Undefined if the node is gone. */
async function awaitGoAhead(task: Task, nodeName: string, reporter: Reporter): Promise<Node | undefined> {
  const isSet = (node: Node | undefined, value: string): boolean => nodeSetting(node, 'remediator') === value;
  if (isSet(await task.readNode(nodeName), 'disabled')) {
    // This condition is never removed.
    await reporter.write({}, condition('Disabled', true, 'ConfigurationNotFound', 'SNR configuration not found'));
    await task.awaitNode(nodeName, (node) => !isSet(node, 'disabled'));
  }
  await reporter.write({}, ...outcome('Unknown', 'RemediationStarted'));
  let node = await task.awaitNode(nodeName, (current) => !isExcluded(current));
  if (isSet(node, 'incapable')) {
    await reporter.write({ lastError: 'Node is not capable to reboot itself' });
    node = await task.awaitNode(nodeName, (current) => !isSet(current, 'incapable'));
  }
  if (node) return node;
  const lastError = `Node "${nodeName}" not found`;
  await reporter.write({ lastError }, ...outcome(false, 'RemediationSkippedNodeNotFound'));
  return undefined;
}

async function fence(task: Task, request: Resource, node: Node, reporter: Reporter): Promise<void> {
  const { name } = node.metadata;
  if (isOld(node)) begunByOld.add(request.metadata.uid);
  await task.setFinalizer(KIND, request, FINALIZER, true);
  await task.setTaint(name, taintFor(node), true);
  if (isOld(node)) await task.updateNode(name, () => ({ spec: { unschedulable: true } }));
  const timeAssumedRebooted = new Date(Date.now() + Math.min(timerOf(node), REAL_TIMER_MS)).toISOString();
  await reporter.write({ phase: 'Pre-Reboot-Completed', timeAssumedRebooted, lastError: null });
}

/** After the timer it removes every pod of the node, those of DaemonSets too. */
async function finishFencing(task: Task, request: Resource, node: Node, reporter: Reporter): Promise<void> {
  const { name } = node.metadata;
  await task.waitOut(node, timerOf);
  if (!(await task.readNode(name))) return reporter.write({}, ...outcome(false, 'RemediationSkippedNodeNotFound'));
  await reporter.write({ phase: 'Reboot-Completed' });
  if (request.spec?.remediationStrategy !== 'ResourceDeletion') await task.setTaint(name, OUT_OF_SERVICE, true);
  await killPods(task, await podsOn(task, name));
  await task.setTaint(name, OUT_OF_SERVICE, false);
  await reporter.write({ phase: 'Fencing-Completed' }, ...outcome(true, 'RemediationFinishedSuccessfully'));
}

/** Deletion stops nothing that has begun, unless a new remediator was told that it timed out. */
async function cleanUp(task: Task, request: Resource, reporter: Reporter): Promise<void> {
  const name = nodeOf(request);
  const stopsAtOnce = (node?: Node): boolean =>
    hasTimedOut(request) && !(node ? isOld(node) : begunByOld.has(request.metadata.uid));
  const canGoOn = (node?: Node): boolean =>
    nodeSetting(node, 'remediator') !== 'disabled' && (stopsAtOnce(node) || (node !== undefined && !isExcluded(node)));
  const node = await task.awaitNode(name, canGoOn);
  if (node) {
    const fenced = request.status?.phase === 'Fencing-Completed';
    if (!fenced && !stopsAtOnce(node)) await finishFencing(task, request, node, reporter);
    // The old one lifts the cordon, whoever set it, and lets its object go only once that has held.
    while (isOld(node) && (await task.readNode(name))?.spec.unschedulable) {
      await task.updateNode(name, () => ({ spec: { unschedulable: null } }));
      await task.sleep(CLEAN_UP_MS);
    }
    for (const taint of [OUT_OF_SERVICE, taintFor(node)]) await task.setTaint(name, taint, false);
  }
  await task.setFinalizer(KIND, request, FINALIZER, false);
}

function outcome(succeeded: boolean | 'Unknown', reason: string): Condition[] {
  return [condition('Processing', succeeded === 'Unknown', reason), condition('Succeeded', succeeded, reason)];
}

function nodeOf({ metadata }: Resource): string {
  return metadata.annotations?.[NODE_ANNOTATION] ?? metadata.name;
}

function hasTimedOut({ metadata }: Resource): boolean {
  return metadata.annotations?.[TIMED_OUT_ANNOTATION] !== undefined;
}

function isExcluded(node?: Node): boolean {
  return node?.metadata.labels?.[EXCLUSION_LABEL] === 'true';
}

function isOld(node?: Node): boolean {
  return nodeSetting(node, 'remediator-version') === '0.11';
}

function taintFor(node: Node): Taint {
  return isOld(node) ? OLD_TAINT : NEW_TAINT;
}

function timerOf(node: Node): number {
  return milliseconds(nodeSetting(node, 'remediator-timer-ms'));
}
