import { join } from 'node:path';
import { openKube } from '../../../platform/kube/kubeconfig.js';
import { writeCredentials, type Credentials } from './credentials.js';
import { freePort, LOOPBACK } from './ports.js';
import { answersOk } from './readiness.js';
import type { ServerSpec } from './server.js';

// Without node-lifecycle and pod garbage collection: simulated nodes send no heartbeats.
const CONTROLLERS = [
  'clusterrole-aggregation',
  'daemonset',
  'deployment',
  'disruption',
  'garbagecollector',
  'job',
  'namespace',
  'replicaset',
  'serviceaccount',
  'statefulset',
  'ttl-after-finished',
];

const FLAGS_FOR_SIMULATED_NODES = {
  // Nothing here would remove the not-ready taint that TaintNodesByCondition puts on a new node.
  apiServer: ['authorization-mode=RBAC', 'disable-admission-plugins=ServiceAccount,TaintNodesByCondition'],
  controllerManager: [`controllers=${CONTROLLERS.join(',')}`],
};

export interface ControlPlaneOptions {
  /** Each is passed as `--flag`. */
  apiServerFlags?: string[];
  /** For nodes with a kubelet: the default controllers and admission plugins, and the Node authorizer. */
  realNodes?: boolean;
}

export interface ControlPlane {
  kubeconfig: string;
  apiServerUrl: string;
  /** Each stage needs the one before it. */
  stages: ServerSpec[][];
}

export async function planKubernetes(dir: string, options: ControlPlaneOptions = {}): Promise<ControlPlane> {
  const etcdUrl = `http://${LOOPBACK}:${await freePort()}`;
  const peerUrl = `http://${LOOPBACK}:${await freePort()}`;
  const port = await freePort();
  const apiServerUrl = `https://${LOOPBACK}:${port}`;
  const credentials = await writeCredentials(dir, apiServerUrl);
  const { kubeconfig } = credentials;
  const nodes = options.realNodes ? flagsForRealNodes(credentials) : FLAGS_FOR_SIMULATED_NODES;
  const stages = [
    [etcd(dir, etcdUrl, peerUrl)],
    [apiServer(port, etcdUrl, credentials, [...nodes.apiServer, ...(options.apiServerFlags ?? [])])],
    [controllerManager(kubeconfig, nodes.controllerManager), scheduler(kubeconfig)],
  ];
  return { kubeconfig, apiServerUrl, stages };
}

function flagsForRealNodes({ serviceAccountKey, certDir }: Credentials): typeof FLAGS_FOR_SIMULATED_NODES {
  return {
    apiServer: ['authorization-mode=Node,RBAC'],
    controllerManager: [
      `service-account-private-key-file=${serviceAccountKey}`,
      `root-ca-file=${join(certDir, 'apiserver.crt')}`,
      // It would create the default, which is under /usr.
      `flex-volume-plugin-dir=${join(certDir, 'no-plugins')}`,
    ],
  };
}

function etcd(dir: string, clientUrl: string, peerUrl: string): ServerSpec {
  return {
    name: 'etcd',
    flags: [
      `data-dir=${join(dir, 'etcd')}`,
      `listen-client-urls=${clientUrl}`,
      `advertise-client-urls=${clientUrl}`,
      `listen-peer-urls=${peerUrl}`,
      `initial-advertise-peer-urls=${peerUrl}`,
      `initial-cluster=default=${peerUrl}`,
    ],
    isReady: () => answersOk(`${clientUrl}/health`),
  };
}

function apiServer(port: number, etcdUrl: string, credentials: Credentials, moreFlags: string[]): ServerSpec {
  return {
    name: 'kube-apiserver',
    flags: [
      `etcd-servers=${etcdUrl}`,
      `bind-address=${LOOPBACK}`,
      `advertise-address=${LOOPBACK}`,
      `secure-port=${port}`,
      `cert-dir=${credentials.certDir}`,
      `token-auth-file=${credentials.tokenFile}`,
      'service-account-issuer=https://kubernetes.default.svc',
      `service-account-key-file=${credentials.serviceAccountKey}`,
      `service-account-signing-key-file=${credentials.serviceAccountKey}`,
      'service-cluster-ip-range=10.96.0.0/16',
      'endpoint-reconciler-type=none',
      'allow-privileged=true',
      'delete-collection-workers=8',
      ...moreFlags,
    ],
    isReady: () => apiServerIsReady(credentials.kubeconfig),
  };
}

async function apiServerIsReady(kubeconfig: string): Promise<boolean> {
  const kube = openKube(kubeconfig);
  try {
    const response = await kube.stream('/readyz', { query: {}, signal: AbortSignal.timeout(2000) });
    response.destroy();
    await kube.get('/api/v1/namespaces/default');
    return true;
  } finally {
    kube.close();
  }
}

// The two below open no port, so their logs are the only sign of life.

function controllerManager(kubeconfig: string, moreFlags: string[]): ServerSpec {
  return {
    name: 'kube-controller-manager',
    flags: [...clientFlags(kubeconfig), ...moreFlags],
    isReady: (child) => Promise.resolve(/caches are synced/i.test(child.logs())),
  };
}

function scheduler(kubeconfig: string): ServerSpec {
  return {
    name: 'kube-scheduler',
    flags: clientFlags(kubeconfig),
    isReady: (child) => Promise.resolve(/starting kubernetes scheduler/i.test(child.logs())),
  };
}

function clientFlags(kubeconfig: string): string[] {
  return [`kubeconfig=${kubeconfig}`, 'secure-port=0', 'leader-elect=false', 'kube-api-qps=500', 'kube-api-burst=1000'];
}
