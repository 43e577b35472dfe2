/** Which Gateways are ours, and which proxies belong to them. Clusters are shared, and others' are not our business. */
import type { KubeObject } from '../core/kubernetes.js';
import { matchesGlob } from '../core/selector.js';
import type { Collection } from '../platform/kube/paths.js';
import type { Run } from './check.js';
import type { Cluster } from './cluster.js';
import { fail, gather, notApplicable, pass, type Finding } from './finding.js';

interface Route extends KubeObject {
  spec?: { parentRefs?: { group?: string; kind?: string; namespace?: string; name: string }[] };
}

export interface Gateway {
  namespace: string;
  name: string;
  /** Undefined if the Gateway does not exist. */
  className?: string;
}

const GROUP = 'gateway.networking.k8s.io';
const ROUTE_KINDS = ['httproutes', 'grpcroutes', 'tcproutes', 'tlsroutes', 'udproutes'];
/** GRPCRoute became v1 in the older of these, and TCPRoute and UDPRoute standard in the newer. */
const RELEASES = 'Gateway API v1.6 or later, or the experimental channel of v1.1 or later';
const ENVOY_OWNER = 'gateway.envoyproxy.io/owning-gateway';

/** Whether the API server serves the kinds that a setting lists. */
export async function inspectKinds(
  { cluster, settings }: Run,
  setting: 'requiredKinds' | 'optionalKinds',
): Promise<Finding | Finding[]> {
  const kinds = settings.gateways[setting];
  if (kinds.length === 0) return notApplicable('no kinds are set', `list them in validation.gateways.${setting}`);
  const remedy = `install ${RELEASES}, or change validation.gateways.${setting}`;
  return gather(
    kinds.map(async (kind) => ((await locate(cluster, kind)) ? pass(kind) : fail(`${kind} is not served`, remedy))),
  );
}

export async function ourGateways(run: Run): Promise<Gateway[]> {
  const { names } = run.settings.gateways;
  const gateways = await locate(run.cluster, 'gateways');
  const named = new Set(names.length > 0 ? names : await parentsOfOurRoutes(run));
  return Promise.all(
    [...named].sort().map(async (fullName) => {
      const [namespace = '', name = ''] = fullName.split('/');
      const found =
        gateways && (await run.cluster.find<{ spec: { gatewayClassName: string } }>({ ...gateways, namespace }, name));
      return { namespace, name, className: found?.spec.gatewayClassName };
    }),
  );
}

/** Whether a Gateway's controller made this Deployment or Service. */
export function isProxy({ metadata: { labels = {} } }: KubeObject): boolean {
  return [`${ENVOY_OWNER}-name`, `${ENVOY_OWNER}class`, `${GROUP}/gateway-name`].some((key) => key in labels);
}

export function isProxyOf({ metadata: { namespace, labels = {} } }: KubeObject, gateway: Gateway): boolean {
  const envoyGateway = labels[`${ENVOY_OWNER}-name`];
  if (envoyGateway) return envoyGateway === gateway.name && labels[`${ENVOY_OWNER}-namespace`] === gateway.namespace;
  // Envoy Gateway can merge all Gateways of a class into one proxy.
  const envoyClass = labels[`${ENVOY_OWNER}class`];
  if (envoyClass) return envoyClass === gateway.className;
  return labels[`${GROUP}/gateway-name`] === gateway.name && namespace === gateway.namespace;
}

async function parentsOfOurRoutes({ cluster, settings }: Run): Promise<string[]> {
  const wanted = Object.entries(settings.gateways.routeLabels);
  const isOurs = ({ metadata: { namespace = '', labels = {} } }: Route): boolean =>
    wanted.length > 0
      ? wanted.every(([key, glob]) => Object.hasOwn(labels, key) && matchesGlob(glob, labels[key] ?? ''))
      : settings.namespaces.includes(namespace);
  const routes = await Promise.all(
    ROUTE_KINDS.map(async (kind) => {
      const collection = await locate(cluster, kind);
      return collection ? cluster.list<Route>(collection) : [];
    }),
  );
  return routes
    .flat()
    .filter(isOurs)
    .flatMap(({ metadata, spec }) =>
      (spec?.parentRefs ?? [])
        .filter(({ group = GROUP, kind = 'Gateway' }) => group === GROUP && kind === 'Gateway')
        .map(({ namespace = metadata.namespace, name }) => `${namespace}/${name}`),
    );
}

async function locate(cluster: Cluster, kind: string): Promise<Collection | undefined> {
  const [plural = '', version] = kind.split('/').reverse();
  for (const apiVersion of version ? [`${GROUP}/${version}`] : await cluster.versionsOf(GROUP)) {
    if (await cluster.serves({ apiVersion, plural })) return { apiVersion, plural };
  }
  return undefined;
}
