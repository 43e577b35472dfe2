/** What a config needs of its surroundings. The Helm chart grants the same, which a test checks. */
import type { Config } from '../../config/schema.js';
import { reviewsTokens } from '../../config/sections/auth.js';
import { BUILT_IN_ACTIONS } from '../../config/sections/built-in-actions.js';
import { secretHeadersOf } from '../../config/sections/notifications.js';
import type { Task } from '../../core/policy.js';
import { everyLadder } from '../../core/repair/pools.js';
import { NODE_EVENTS_NAMESPACE } from '../../core/sources/node-events.js';
import { MIRROR_MAP } from '../../platform/kube/counter-mirror.js';
import type { SecretSource } from '../../platform/secrets.js';
import { RESET_NAME } from '../../validator/summary.js';
import { BREAKER_MAP } from '../../worker/projections/breaker-config-map.js';
import type { Role } from '../../worker/serve.js';

export interface Permission {
  verbs: string[];
  group?: string;
  /** A plural, maybe with a subresource, as in `pods/eviction`. */
  resource: string;
  namespace?: string;
  name?: string;
}

/** A kind that has to be installed, and what is done with it. With `name`, that object has to exist. */
export interface KindNeed {
  apiVersion: string;
  kind: string;
  namespace: string;
  verbs: string[];
  name?: string;
}

const TO_DRAIN: Permission[] = [
  { verbs: ['create'], resource: 'pods/eviction' },
  { verbs: ['patch'], resource: 'pods/status' },
];
const TO_TELL_VOLUMES_APART: Permission[] = [
  { verbs: ['get'], resource: 'persistentvolumeclaims' },
  { verbs: ['get'], resource: 'persistentvolumes' },
];
const TO_READ_NODES = { verbs: ['get', 'list', 'watch'], resource: 'nodes' };
const TO_READ_NODE_EVENTS = { verbs: ['list', 'watch'], resource: 'events', namespace: NODE_EVENTS_NAMESPACE };

export function permissionsNeeded(config: Config, role: Role, namespace: string): Permission[] {
  const reviews = { verbs: ['create'], group: 'authentication.k8s.io', resource: 'tokenreviews' };
  const forSenders = reviewsTokens(config.auth) ? [reviews] : [];
  const forOverrides = config.overrides.some(({ readsNode }) => readsNode) ? [TO_READ_NODES] : [];
  if (role === 'ingest') return [...forSenders, ...forOverrides];
  const { enabled, notice, volumeTimeout } = config.drain;
  const rights = { verbs: ['create'], group: 'authorization.k8s.io', resource: 'subjectaccessreviews' };
  return [
    ...(config.api.enabled && config.auth?.mode === 'token' ? [reviews, rights] : forSenders),
    { verbs: ['get', 'list', 'watch', 'patch'], resource: 'nodes' },
    { verbs: ['patch'], resource: 'nodes/status' },
    { verbs: ['list', ...(enabled ? ['watch', 'delete'] : []), ...(notice ? ['patch'] : [])], resource: 'pods' },
    ...(enabled ? TO_DRAIN : []),
    ...(enabled && volumeTimeout > 0 ? TO_TELL_VOLUMES_APART : []),
    { verbs: ['create'], resource: 'events' },
    ...(config.nodeEvents.length > 0 ? [TO_READ_NODE_EVENTS] : []),
    { verbs: ['create'], resource: 'configmaps', namespace },
    { verbs: ['get', 'patch'], resource: 'configmaps', namespace, name: BREAKER_MAP },
    { verbs: ['get', 'patch'], resource: 'configmaps', namespace, name: MIRROR_MAP },
    ...validatorPermissions(config, namespace),
  ];
}

function validatorPermissions({ validation: { summary, probe }, recovery }: Config, namespace: string): Permission[] {
  const toRepublish = [summary.name, RESET_NAME].map((name) => ({
    verbs: ['get'],
    resource: 'configmaps',
    namespace: summary.namespace ?? namespace,
    name,
  }));
  if (recovery.verify?.provider !== 'validator') return toRepublish;
  const verbs = ['create', 'list', 'deletecollection'];
  const toProbe = [
    { verbs, resource: 'pods' },
    { verbs, group: 'apps', resource: 'daemonsets' },
    { verbs, group: 'networking.k8s.io', resource: 'networkpolicies' },
    { verbs: ['list'], resource: 'events' },
  ];
  return [...toRepublish, ...toProbe.map((permission) => ({ ...permission, namespace: probe.namespace ?? namespace }))];
}

export function webhookSecrets(config: Config, role: Role): [string, SecretSource][] {
  if (role === 'ingest') return [];
  const { drain, notifications } = config;
  return [
    ...tasksInUse(config, role).flatMap(([owner, task]) => (task.provider === 'webhook' ? [pair(owner, task)] : [])),
    ...(drain.notice?.webhook ? [pair('drain.notice', drain.notice.webhook)] : []),
    ...Object.entries(notifications.webhooks).flatMap(([name, webhook]): [string, SecretSource][] => [
      ...((webhook.secretFile ?? webhook.secretEnv) ? [pair(`webhook ${name}`, webhook)] : []),
      ...secretHeadersOf(webhook).map(([header, source]) => pair(`the header ${header} of webhook ${name}`, source)),
    ]),
  ];
}

/** A built-in action that no ladder or condition names is left out, since few clusters have all of their kinds. */
export function tasksInUse({ remediation, conditions, recovery, drain }: Config, role: Role): [string, Task][] {
  if (role === 'ingest') return [];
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
  return Object.entries(tasks).flatMap(([owner, task]) => (task ? [pair(owner, task)] : []));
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

function pair<T>(owner: string, value: T): [string, T] {
  return [owner, value];
}
