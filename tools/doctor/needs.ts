/** What a config needs of its surroundings. The Helm chart grants the same, which a test checks. */
import type { Config } from '../../config/schema.js';
import { reviewsTokens } from '../../config/sections/auth.js';
import { secretHeadersOf } from '../../config/sections/notifications.js';
import { tasksInUse } from '../../config/tasks-in-use.js';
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

const TO_DRAIN: Permission[] = [
  { verbs: ['create'], resource: 'pods/eviction' },
  { verbs: ['patch'], resource: 'pods/status' },
];
const TO_TELL_VOLUMES_APART: Permission[] = [
  { verbs: ['get'], resource: 'persistentvolumeclaims' },
  { verbs: ['get'], resource: 'persistentvolumes' },
];
const TO_PREVIEW_EVICTIONS: Permission[] = [
  { verbs: ['get'], group: 'batch', resource: 'jobs' },
  { verbs: ['get'], group: 'batch.volcano.sh', resource: 'jobs' },
  { verbs: ['get'], group: 'jobset.x-k8s.io', resource: 'jobsets' },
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
    ...(config.api.enabled ? TO_PREVIEW_EVICTIONS : []),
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
    ...tasksInUse(config).flatMap(([owner, task]) => (task.provider === 'webhook' ? [pair(owner, task)] : [])),
    ...(drain.notice?.webhook ? [pair('drain.notice', drain.notice.webhook)] : []),
    ...Object.entries(notifications.webhooks).flatMap(([name, webhook]): [string, SecretSource][] => [
      ...((webhook.secretFile ?? webhook.secretEnv) ? [pair(`webhook ${name}`, webhook)] : []),
      ...secretHeadersOf(webhook).map(([header, source]) => pair(`the header ${header} of webhook ${name}`, source)),
    ]),
  ];
}

function pair<T>(owner: string, value: T): [string, T] {
  return [owner, value];
}
