import { MAX_RUNGS } from '../../config/sections/repair.js';
import { meets, type Node, type Resource } from '../../core/kubernetes.js';
import type { Action, Policy, Task } from '../../core/policy.js';
import type { Kube } from '../../platform/kube/api.js';
import { collectionOf } from '../../platform/kube/discovery.js';
import { KubeError } from '../../platform/kube/errors.js';
import { pathOf } from '../../platform/kube/paths.js';
import type { TheirRepair } from './adopt.js';
import { readRepairs, type NotedRepair } from './annotations.js';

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

/** The repairs that they have tried on the node. Throws if one may be running where we cannot see it. */
export function repairsOf(node: Node, requests: Requests[], { remediation }: Policy, now: number): TheirRepair[] {
  if (!remediation.enabled) return [];
  const noted = readRepairs(node);
  const fromNotes = noted.flatMap((note) => {
    const ladder = note.actionName || 'RESTART_VM';
    const rungs = remediation.ladders[ladder] ?? [];
    const likeliestFirst = [...rungs.flatMap((rung) => requests.filter(({ action }) => action === rung)), ...requests];
    const candidates = likeliestFirst.filter(({ task }) => !note.kind || task.template.kind === note.kind);
    const latest = present(candidates, ladder, ({ metadata }) => metadata.name === note.name)[0];
    const last =
      latest ??
      vanished(
        note,
        ladder,
        candidates.find(({ action }) => rungs.includes(action)),
        now,
      );
    const earlier = Array.from({ length: Math.min(note.attempts, MAX_RUNGS) - 1 }, (_, index) => ({
      ...last,
      name: `${last.name}-earlier-${index + 1}`,
      spec: undefined,
    }));
    return [...earlier, last];
  });
  // They create the resource first and note it after, and may have been stopped in between.
  const unnoted = present(requests, 'RESTART_VM', ({ metadata, spec }) => {
    const isForNode = spec?.nodeName === node.metadata.name || metadata.ownerReferences?.[0]?.uid === node.metadata.uid;
    return isForNode && !noted.some(({ name }) => name === metadata.name);
  });
  return [...fromNotes, ...unnoted.filter(({ finished }) => !finished)].sort((a, b) => a.createdAt - b.createdAt);
}

function present(requests: Requests[], ladder: string, wanted: (resource: Resource) => boolean): TheirRepair[] {
  return requests.flatMap(({ action, task, resources }) =>
    resources.filter(wanted).map((resource) => {
      const { name, namespace, creationTimestamp } = resource.metadata;
      const { apiVersion, kind } = task.template;
      return {
        name,
        createdAt: Date.parse(creationTimestamp),
        action,
        task: { ...task, template: { apiVersion, kind, metadata: { namespace } } },
        ladder,
        spec: JSON.stringify(resource.spec ?? {}),
        finished: hasFinished(resource, task),
      };
    }),
  );
}

function vanished(note: NotedRepair, ladder: string, ours: Requests | undefined, now: number): TheirRepair {
  const name = note.name || `nvsentinel-${ladder.toLowerCase()}`;
  if (!ours)
    throw new Error(`its repair ${name} cannot be followed: no action of the ladder ${ladder} makes such a resource`);
  const { action, task } = ours;
  if (note.name && now < note.createdAt + task.timeout) {
    throw new Error(`its repair ${name} may be running, but is no ${task.template.kind}; add an action for its kind`);
  }
  return { name, createdAt: note.createdAt, action, task, ladder, finished: true };
}

function hasFinished(resource: Resource, { success, failure }: ResourceAction): boolean {
  return (
    [...success, ...failure].some((check) => meets(resource, check)) || resource.status?.completionTime !== undefined
  );
}
