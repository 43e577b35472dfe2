import { MAX_RUNGS } from '../../config/sections/repair.js';
import { sameValue } from '../../core/equality.js';
import { actionAskedBy, type HealthEvent } from '../../core/event.js';
import { meets, type Node, type Resource } from '../../core/kubernetes.js';
import type { Action, Policy, Task } from '../../core/policy.js';
import { laddersOn } from '../../core/repair/pools.js';
import { millisecondsOf } from '../../core/stamp.js';
import type { Kube } from '../../platform/kube/api.js';
import { collectionOf } from '../../platform/kube/discovery.js';
import { KubeError } from '../../platform/kube/errors.js';
import { pathOf } from '../../platform/kube/paths.js';
import type { TheirRepair } from './adopt.js';
import { readMarks, readRepairs, type NotedRepair } from './annotations.js';

type ResourceAction = Action & Task<'resource'>;

/** One of our actions, and the resources of its kind that the cluster has. */
export interface Requests {
  action: string;
  task: ResourceAction;
  resources: Resource[];
}

export async function listRequests(kube: Kube, { remediation }: Policy): Promise<Requests[]> {
  const lists = Object.entries(remediation.enabled ? remediation.actions : {}).map(async ([action, task]) => {
    if (task.provider !== 'resource') return [];
    try {
      const collection = await collectionOf(kube, task.template.apiVersion, task.template.kind, '');
      return [{ action, task, resources: await kube.list<Resource>(pathOf(collection)) }];
    } catch (error) {
      if (error instanceof KubeError && error.code === 404) return [];
      throw error;
    }
  });
  return (await Promise.all(lists)).flat();
}

/** The repairs that they have tried in this quarantine. Throws if one may be running where we cannot see it. */
export function repairsOf(node: Node, requests: Requests[], policy: Policy, now: number): TheirRepair[] {
  const { enabled, attemptWindow } = policy.remediation;
  const ladders = laddersOn(node, policy.remediation);
  if (!enabled) return [];
  const { events } = readMarks(node, now);
  const noted = readRepairs(node);
  const likeliestFirst = (ladder: string): Requests[] => [
    ...(ladders[ladder] ?? []).flatMap((rung) => requests.filter(({ action }) => action === rung)),
    ...requests,
  ];

  const latest = noted.map((note) => {
    const ladder = note.actionName || 'RESTART_VM';
    const candidates = likeliestFirst(ladder).filter(({ task }) => !note.kind || task.template.kind === note.kind);
    const onLadder = candidates.find(({ action }) => ladders[ladder]?.includes(action));
    const [found] = present(candidates, ladder, ({ metadata }) => metadata.name === note.name);
    return { note, repair: found ?? vanished(note, ladder, onLadder, now) };
  });

  // Their note has only the last of each group, and they may have been stopped before they wrote it.
  const isForNode = ({ metadata, spec }: Resource): boolean =>
    spec?.nodeName === node.metadata.name || metadata.ownerReferences?.[0]?.uid === node.metadata.uid;
  const asked = [...latest.map(({ repair }) => repair.ladder), ...events.map(actionAskedBy)];
  const found = [
    ...asked.flatMap((ladder) => {
      const rungs = requests.filter(({ action }) => ladders[ladder]?.includes(action));
      return present(rungs, ladder, isForNode);
    }),
    ...present(likeliestFirst('RESTART_VM'), 'RESTART_VM', isForNode),
  ];
  const since = Math.max(quarantinedAt(node, events, policy) - attemptWindow, bornAt(node));
  const all = [
    ...latest.map(({ repair }) => repair),
    ...found.filter(({ finished, createdAt }) => !finished || createdAt >= since),
  ].filter(({ name }, index, list) => list.findIndex((other) => other.name === name) === index);

  const deleted = latest.flatMap(({ note, repair }) => {
    const known = all.filter(
      ({ action, gpuUuids }) => action === repair.action && sameValue(gpuUuids, repair.gpuUuids),
    );
    return Array.from({ length: Math.min(note.attempts, MAX_RUNGS) - known.length }, (_, index) => ({
      ...repair,
      name: `${repair.name}-earlier-${index + 1}`,
      createdAt: Math.min(...known.map(({ createdAt }) => createdAt)),
      exists: false,
      finished: true,
    }));
  });
  return [...deleted, ...all].sort((a, b) => a.createdAt - b.createdAt || Number(b.finished) - Number(a.finished));
}

/** The event that began it may have cleared since, and they set no label on a node that was cordoned already. */
function quarantinedAt({ metadata }: Node, events: HealthEvent[], { quarantine }: Policy): number {
  const label = metadata.labels?.[`${quarantine.labelPrefix}cordon-timestamp`] ?? '';
  const cordonedAt = Date.parse(label.replace(/-(\d\d)-(\d\d)Z$/, ':$1:$2Z'));
  const stamps = events.map(({ generatedTimestamp }) => millisecondsOf(generatedTimestamp));
  // The creation time of a resource is cut to the second.
  return Math.floor((cordonedAt || Math.min(...stamps)) / 1000) * 1000;
}

function bornAt({ metadata }: Node): number {
  return Date.parse(metadata.creationTimestamp);
}

function present(requests: Requests[], ladder: string, wanted: (resource: Resource) => boolean): TheirRepair[] {
  return requests.flatMap(({ action, task, resources }) =>
    resources.filter(wanted).map((resource) => {
      const { name, namespace, creationTimestamp } = resource.metadata;
      const { apiVersion, kind } = task.template;
      const { selector } = (resource.spec ?? {}) as { selector?: { uuids?: string[] } };
      return {
        name,
        createdAt: Date.parse(creationTimestamp),
        action,
        task: { ...task, template: { apiVersion, kind, metadata: { namespace } } },
        ladder,
        gpuUuids: selector?.uuids ?? gpusNamedIn(JSON.stringify(resource.spec ?? {})),
        exists: true,
        finished: hasFinished(resource, task),
      };
    }),
  );
}

function gpusNamedIn(text: string): string[] {
  return text.match(/\bGPU-[\w-]+/g) ?? [];
}

function vanished(note: NotedRepair, ladder: string, ours: Requests | undefined, now: number): TheirRepair {
  const name = note.name || `nvsentinel-${ladder.toLowerCase()}`;
  if (!ours)
    throw new Error(`its repair ${name} cannot be followed: no action of the ladder ${ladder} makes such a resource`);
  const { action, task } = ours;
  if (note.name && now < note.createdAt + task.timeout) {
    throw new Error(`its repair ${name} may be running, but is no ${task.template.kind}; add an action for its kind`);
  }
  return {
    name,
    createdAt: note.createdAt,
    action,
    task,
    ladder,
    gpuUuids: gpusNamedIn(note.group),
    exists: false,
    finished: true,
  };
}

function hasFinished(resource: Resource, { success, failure }: ResourceAction): boolean {
  return (
    [...success, ...failure].some((check) => meets(resource, check)) || resource.status?.completionTime !== undefined
  );
}
