import { isIPv6 } from 'node:net';
import { z } from 'zod';
import { isNodeName } from '../../core/selector.js';
import { CHECK_NAMES, ROLES, type ReachableEndpoint, type ValidationSettings } from '../../core/validation.js';
import {
  choice,
  distinctList,
  duration,
  flag,
  numeric,
  positiveDuration,
  readWith,
  section,
  text,
  textThat,
  type Field,
} from '../fields.js';
import { labelKey, labelValue, objectName, taintEffect } from '../labels.js';

const PROTOCOLS = ['https', 'tcp', 'tcp+tls'] as const;
const TOLERATED = ['node-role.kubernetes.io/control-plane', 'node-role.kubernetes.io/master', 'nvidia.com/gpu'];
const REQUIRED_KINDS = ['gatewayclasses', 'gateways', 'v1/httproutes', 'v1/grpcroutes', 'tcproutes', 'referencegrants'];

const critical = flag.prefault(false).describe('Whether the cluster is not ready unless this passes.');
const port = (lowest: number): Field<number> => numeric(z.int().min(lowest).max(65535));
const shortDuration = positiveDuration.refine((length) => length <= 600_000, 'must be at most 10m');

const gatewayKind = textThat(
  (kind) => /^(v\d\w*\/)?[a-z]+$/.test(kind),
  'a plural with an optional version, such as v1/httproutes',
);

const gateways = section({
  names: z
    .array(textThat((name) => name.split('/').length === 2 && name.split('/').every(isNodeName), 'namespace/name'))
    .prefault([])
    .describe('Our Gateways. If not given, the parents of our routes.'),
  routeLabels: z
    .record(labelKey, text)
    .prefault({})
    .describe('Labels of our routes, with globs for values. If not given, ours are those in validation.namespaces.'),
  envoyNamespace: objectName.prefault('envoy-gateway-system').describe('Where the Envoy Gateway controller runs.'),
  requiredKinds: z.array(gatewayKind).prefault(REQUIRED_KINDS).describe('Gateway API kinds that must be served.'),
  optionalKinds: z.array(gatewayKind).prefault(['udproutes']).describe('Kinds whose absence is only a warning.'),
});

const endpoint = section({
  name: text.describe('Unique; shown in the report and in metrics.'),
  url: text.transform(readWith(parseUrl)).describe('https://host[:port], tcp://host:port or tcp+tls://host:port.'),
  timeout: shortDuration.prefault('10s').describe('How long it has to answer.'),
  critical,
}).transform(({ url, ...rest }): ReachableEndpoint => ({ ...rest, ...url }));

const podGroup = section({
  namespace: objectName,
  podSelector: z.record(labelKey, labelValue).prefault({}).describe('The labels that the pods have.'),
});

const pair = section({
  name: text.describe('Unique; shown in the report and in metrics.'),
  a: podGroup,
  b: podGroup,
  port: port(1),
  protocol: choice(['TCP', 'UDP', 'SCTP']).prefault('TCP'),
  critical,
});

const networkPolicies = section({
  pairs: distinctList(pair, ({ name }) => name)
    .prefault([])
    .describe('Pods that the policies must let talk, in both directions.'),
  enforcement: section({ enabled: flag.prefault(false), critical })
    .prefault({})
    .describe('A test with live pods that policies take effect.'),
});

const toleration = section({
  key: labelKey.optional(),
  operator: choice(['Equal', 'Exists']).prefault('Equal'),
  value: labelValue.optional(),
  effect: taintEffect.optional(),
})
  .refine(({ key, operator }) => key ?? operator === 'Exists', 'needs a key, or the operator Exists')
  .refine(({ value, operator }) => !value || operator === 'Equal', 'takes no value with the operator Exists');

const probe = section({
  namespace: objectName.optional().describe("Where probe pods run. If not given, Lazaret's namespace."),
  image: textThat((image) => /^\S+$/.test(image), 'the name of an image')
    .prefault('busybox:1.36')
    .describe("An image with busybox's sh, httpd, nc and sleep."),
  pullSecrets: z.array(objectName).prefault([]).describe("Names of Secrets in the probe's namespace."),
  tolerations: z
    .array(toleration)
    .prefault(TOLERATED.map((key) => ({ key, operator: 'Exists' })))
    .describe('Nodes with other taints are left out.'),
  port: port(1024).prefault(19999).describe('The TCP port that probe pods listen on.'),
  timeout: shortDuration.prefault('2m').describe('How long probe pods have to start.'),
  dialTimeout: shortDuration.prefault('5s').describe('How long one connection may take.'),
});

export const validation: Field<ValidationSettings> = section({
  role: choice(ROLES).prefault('compute-plane').describe('Which checks run.'),
  skip: z.array(choice(CHECK_NAMES)).prefault([]).describe('Checks that do not apply to this cluster.'),
  installed: flag.prefault(false).describe('Whether the workloads are installed, so that finding none is a failure.'),
  namespaces: z.array(objectName).prefault(['kube-system']).describe('Where our Deployments and StatefulSets are.'),
  quorumComponents: z.array(text).prefault([]).describe('Globs for StatefulSets that need a quorum at any size.'),
  highAvailability: choice(['none', 'preferred', 'enforced'])
    .prefault('none')
    .describe('Unless none, a quorum component needs three replicas.'),
  gpuOperatorNamespace: objectName.prefault('gpu-operator').describe('Where the GPU operator runs.'),
  gateways: gateways.prefault({}).describe('The Gateway API.'),
  endpoints: distinctList(endpoint, ({ name }) => name)
    .prefault([])
    .describe('Servers that must be reachable from where the validator runs.'),
  networkPolicies: networkPolicies.prefault({}).describe('Checks of NetworkPolicies.'),
  probe: probe.prefault({}).describe('The pods that test the network.'),
  summary: section({
    name: objectName.prefault('cluster-validator-summary'),
    namespace: objectName.optional().describe("If not given, Lazaret's namespace."),
  })
    .prefault({})
    .describe('The ConfigMap that holds the last result.'),
  events: section({
    action: text.prefault('CONTACT_SUPPORT').describe('The recommended action or ladder that a fault asks for.'),
    confirmAfter: duration.prefault('30s').describe('The pause before the second look that a fault needs.'),
  })
    .prefault({})
    .describe('What --emit-events sends.'),
});

/** The messages leave the URL out, since it may hold a token. */
function parseUrl(written: string): Pick<ReachableEndpoint, 'protocol' | 'host' | 'port'> {
  const url = URL.canParse(written) ? new URL(written) : undefined;
  const protocol = PROTOCOLS.find((name) => url?.protocol === `${name}:`);
  const host = url?.hostname.replace(/^\[(.*)\]$/, '$1').toLowerCase() ?? '';
  const number = Number(url?.port || (protocol === 'https' ? 443 : 0));
  if (protocol && number > 0 && (isIPv6(host) || /^[\w.-]+$/.test(host))) return { protocol, host, port: number };
  throw new Error('must be https://host[:port], tcp://host:port or tcp+tls://host:port');
}
