import { z } from 'zod';
import type { DrainSettings } from '../../core/policy.js';
import { choice, duration, flag, numeric, positiveDuration, section, text, textThat, type Field } from '../fields.js';
import { labelKey, objectName, selector } from '../labels.js';
import { checkSecret, endpointKeys, providerKeys } from './providers.js';

const SYSTEM_NAMESPACES = [
  'kube-system',
  'gpu-operator',
  'network-operator',
  'nvsentinel',
  'gmp-system',
  'skyhook',
  'lazaret',
];

const namespaceGlob = textThat(
  (glob) => /^[a-z0-9*?-]{1,253}$/.test(glob),
  'a namespace, or a pattern with * and ? such as team-*',
);

const policy = section({
  namespace: namespaceGlob.prefault('*').describe("The pod's namespace, with * and ? as wildcards."),
  podSelector: selector.prefault('').describe("The pod's labels."),
  ownerKinds: z.array(text).prefault([]).describe("The kinds of the pod's owner; empty for any."),
  workloadKinds: z.array(text).prefault([]).describe("The kinds of the pod's workload, such as JobSet; empty for any."),
  mode: choice(['Immediate', 'AllowCompletion', 'DeleteAfterTimeout']).describe('Evict, wait, or wait and delete.'),
  timeout: positiveDuration.optional().describe('Replaces drain.timeout for these pods.'),
  waitIfLost: flag.prefault(true).describe('With false, a pod that has lost its GPU or its node is evicted at once.'),
});

const workload = section({
  kind: textThat((kind) => /^[A-Za-z][\w.-]{0,62}$/.test(kind), 'a word such as SparkApplication').describe(
    'What status and workloadKinds call it.',
  ),
  labels: z.array(labelKey).min(1).describe('Pods of a namespace that agree in all of these are one workload.'),
}).transform(({ kind, labels }) => ({ kind, keys: labels }));

const lifeline = section({
  name: text.describe('What a status calls these pods.'),
  namespace: objectName.describe('Their namespace.'),
  podSelector: selector.describe('Their labels.'),
  minAvailable: numeric(z.int().min(1)).prefault(1).describe('How many must be Ready on other nodes in service.'),
});

const notice = section({
  period: duration.describe('The time that job owners get between the notice and the drain.'),
  webhook: section(endpointKeys).superRefine(checkSecret).optional().describe('Is told of each notice.'),
});

const external = section({
  nodeSelector: selector.prefault('').describe('The nodes that the other scheduler runs work on.'),
  ...providerKeys.resource,
  provider: choice(['resource']).prefault('resource'),
  timeout: positiveDuration.prefault('24h').describe('After this long the node needs attention.'),
}).transform(({ nodeSelector, ...task }) => ({ nodeSelector, task }));

export const drain: Field<DrainSettings> = section({
  enabled: flag.prefault(true).describe('Whether cordoned nodes are drained.'),
  policies: z.array(policy).prefault([]).describe('How pods are removed; the first that matches a pod wins.'),
  workloads: z.array(workload).prefault([]).describe('Kinds of workload besides the built-in ones.'),
  timeout: positiveDuration.optional().describe('If not given, 24h for AllowCompletion and 1h for the other modes.'),
  systemNamespaces: z.array(namespaceGlob).prefault(SYSTEM_NAMESPACES).describe('Pods in these are left alone.'),
  lifelines: z.array(lifeline).prefault([]).describe('Pods without which Lazaret could not release a node.'),
  emptyDir: choice(['evict', 'wait']).prefault('evict').describe('What happens to a pod with an emptyDir volume.'),
  volumeTimeout: duration.prefault('2m').describe('How long volumes get to detach once their pods have gone.'),
  notice: notice.optional().describe('Tells job owners before their pods are removed.'),
  external: external.optional().describe('A resource that asks another scheduler to drain the node first.'),
});
