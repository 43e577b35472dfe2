/** The work that a config can ask of providers, and the kinds that this takes. */
import type { Task } from '../core/policy.js';
import { everyLadder } from '../core/repair/pools.js';
import type { Config } from './schema.js';
import { BUILT_IN_ACTIONS } from './sections/built-in-actions.js';

/** A kind that has to be installed, and what is done with it. With `name`, that object has to exist. */
export interface KindNeed {
  apiVersion: string;
  kind: string;
  namespace: string;
  verbs: string[];
  name?: string;
}

/** A built-in action that no ladder or condition names is left out, since few clusters have all of their kinds. */
export function tasksInUse({ remediation, conditions, recovery, drain }: Config): [string, Task][] {
  const rungs = everyLadder(remediation).flatMap(([, names]) => names);
  const named = new Set([...rungs, ...conditions.map(({ action }) => action)]);
  const actions = Object.entries(remediation.actions).filter(
    ([name]) => named.has(name) || !Object.hasOwn(BUILT_IN_ACTIONS, name),
  );
  const repairing: Record<string, Task | undefined> = {
    ...Object.fromEntries(actions.map(([name, action]) => [`action ${name}`, action])),
    'remediation.collectLogs': remediation.collectLogs,
    'recovery.verify': recovery.verify,
  };
  const tasks = { ...(remediation.enabled && repairing), 'drain.external': drain.external?.task };
  return Object.entries(tasks).flatMap(([owner, task]) => (task ? [[owner, task]] : []));
}

export function kindsFor(task: Task, namespace: string): KindNeed[] {
  switch (task.provider) {
    case 'resource': {
      const { apiVersion, kind, metadata } = task.template;
      const written = (metadata as { namespace?: string } | undefined)?.namespace;
      const home = written && !written.includes('{{') ? written : namespace;
      const lock = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', namespace: '', verbs: ['list'] };
      return [
        { apiVersion, kind, namespace: home, verbs: ['create', 'get', 'list', 'watch', 'delete'] },
        ...(apiVersion.startsWith('janitor.dgxc.nvidia.com/') ? [lock] : []),
      ];
    }
    case 'job':
      return [
        { apiVersion: 'batch/v1', kind: 'Job', namespace, verbs: ['create', 'get', 'list', 'delete'] },
        { apiVersion: 'v1', kind: 'Event', namespace, verbs: ['list'] },
      ];
    case 'karpenter': {
      const verbs = ['list', 'delete', ...(task.force ? ['patch'] : [])];
      return [{ apiVersion: 'karpenter.sh/v1', kind: 'NodeClaim', namespace, verbs }];
    }
    case 'template': {
      const { apiVersion, kind, name } = task.templateRef;
      const home = { apiVersion, namespace: task.templateRef.namespace ?? namespace };
      return [
        { ...home, kind, name, verbs: ['get'] },
        { ...home, kind: kind.replace(/Template$/, ''), verbs: ['create', 'get', 'list', 'patch', 'delete'] },
      ];
    }
    default:
      return [];
  }
}
