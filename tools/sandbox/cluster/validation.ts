import { gpusOf, type Node, type Resource } from '../../../core/kubernetes.js';
import { KINDS } from './kinds.js';
import { nodeSetting } from './knobs.js';
import { FAULTS_ANNOTATION } from './monitor.js';
import type { Simulation } from './simulation.js';
import { isOpen, timestamp } from './status.js';
import type { Task } from './task.js';
import { awaitVerdict } from './verdict.js';

const KIND = KINDS.ValidationRequest;
const FINALIZER = 'nvsentinel.nvidia.com/validation-request';
const ACTIVE = 'nvsentinel.nvidia.com/active-validation-request';
const SESSION = 'nvsentinel.nvidia.com/validation-session';

/** One request in a node's session. The node is uncordoned when the last of them leaves. */
interface Entry {
  name: string;
  tests: string[];
  failed?: boolean;
}

/** NVSentinel's lifecycle-manager, with its chart's defaults. A ValidationRequest passes if all its nodes do. */
export function startValidation(simulation: Simulation): void {
  simulation.control<Resource>({
    kind: KIND,
    wants: (request) => (request.metadata.deletionTimestamp ? 'clean up' : isOpen(request)),
    run: (task, request) => (request.metadata.deletionTimestamp ? cleanUp(task, request) : validate(task, request)),
  });
}

async function validate(task: Task, request: Resource): Promise<void> {
  const ours = entryOf(request);
  const nodes = nodesOf(request);
  const onEach = <T>(step: (node: string) => Promise<T>): Promise<T[]> => Promise.all(nodes.map(step));
  const join = (entries: Entry[]): Entry[] => [...entries.filter(({ name }) => name !== ours.name), ours];

  await task.setFinalizer(KIND, request, FINALIZER, true);
  await onEach((node) => editSession(task, node, ours, join));
  await task.setStatus(KIND, request, { phase: 'Pending', startTime: timestamp() });
  // It waits here without limit, and shows no cause.
  await onEach((node) => task.awaitNode(node, (current) => !current || mayTest(current, ours)));
  await onEach((node) => task.updateNode(node, () => ({ metadata: { annotations: { [ACTIVE]: ours.name } } })));
  await task.setStatus(KIND, request, { phase: 'Running' });

  const verdicts = await onEach((node) => awaitVerdict(task, node, 'verify'));
  const passed = verdicts.every((verdict) => !verdict || verdict.entry === 'succeed');
  const isSettled = ({ name, failed, tests }: Entry): boolean =>
    name === ours.name || (failed === true && tests.join() === ours.tests.join());
  const conclude = (entries: Entry[]): Entry[] =>
    passed
      ? entries.filter((entry) => !isSettled(entry))
      : entries.map((entry) => (entry.name === ours.name ? { ...entry, failed: true } : entry));
  await onEach((node) => editSession(task, node, ours, conclude));
  const gone = nodes.filter((_node, index) => !verdicts[index]);
  const skipped = gone.length > 0 ? { nodes: gone } : undefined;
  await task.setStatus(KIND, request, { phase: passed ? 'Succeeded' : 'Failed', skipped, completionTime: timestamp() });
}

/** Deleting a request that has not passed releases its nodes as passing would. */
async function cleanUp(task: Task, request: Resource): Promise<void> {
  const ours = entryOf(request);
  for (const node of nodesOf(request)) {
    await editSession(task, node, ours, (entries) => entries.filter(({ name }) => name !== ours.name));
  }
  await task.setFinalizer(KIND, request, FINALIZER, false);
}

function mayTest(node: Node, ours: Entry): boolean {
  const { [FAULTS_ANNOTATION]: faults, [ACTIVE]: active = ours.name } = node.metadata.annotations ?? {};
  return gpusOf(node) > 0 && faults === undefined && active === ours.name;
}

function editSession(task: Task, nodeName: string, ours: Entry, edit: (entries: Entry[]) => Entry[]): Promise<boolean> {
  return task.updateNode(nodeName, (node) => {
    const { [SESSION]: session = '[]', [ACTIVE]: active } = node.metadata.annotations ?? {};
    const before = JSON.parse(session) as Entry[];
    const after = edit(before);
    const annotations = {
      [SESSION]: after.length > 0 ? JSON.stringify(after) : null,
      [ACTIVE]: active === ours.name ? null : active,
    };
    const uncordons = before.length > 0 && after.length === 0 && nodeSetting(node, 'validation-uncordons') === 'true';
    return { metadata: { annotations }, spec: uncordons ? { unschedulable: null } : {} };
  });
}

function entryOf({ metadata, spec }: Resource): Entry {
  return { name: metadata.name, tests: (spec?.tests as string[] | undefined) ?? ['dcgm-diag-test'] };
}

function nodesOf({ spec }: Resource): string[] {
  return (spec?.nodes as { name: string }[]).map(({ name }) => name);
}
