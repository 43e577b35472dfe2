import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { afterAll, describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { loadConfig, parseConfig } from '../../config/load.js';
import { openKube } from '../../platform/kube/kubeconfig.js';
import { packageRoot } from '../../tools/sandbox/servers/index.js';
import { configIn, helm, ofKind, renderChart, type Manifest } from '../support/chart.js';
import { laneServers } from '../support/lanes.js';
import { findTools } from '../support/tools.js';
import { uniqueName } from '../support/workloads.js';

const run = promisify(execFile);
const inPackage = (path: string) => join(packageRoot(), path);

const EVERYTHING_ON = {
  config: {
    ...parse(readFileSync(inPackage('examples/bare-metal-gpu.yaml'), 'utf8')),
    auth: {
      mode: 'token',
      tls: { certFile: '/etc/lazaret/secrets/tls/tls.crt', keyFile: '/etc/lazaret/secrets/tls/tls.key' },
    },
  },
  image: { tag: '1.10', pullSecrets: ['registry'] },
  mountSecrets: ['tls', 'bmc-gateway'],
  extraEnv: [{ name: 'NOTE', value: 'a: b # {{ c }}\n' }],
  worker: { replicas: 3 },
  tolerations: [{ operator: 'Exists' }],
  nodeSelector: { pool: 'system' },
  priorityClassName: 'system-cluster-critical',
  podAnnotations: { 'example.com/on': 'true' },
  monitoring: { operator: true, dashboard: true, labels: { release: 'prometheus' }, tlsConfig: { serverName: 'x' } },
  validate: { enabled: true },
  rbac: { jobs: true, karpenter: true, extraRules: [{ apiGroups: ['example.com'], resources: ['x'], verbs: ['get'] }] },
};

describe.concurrent('the Helm chart', () => {
  const servers = laneServers();
  const kube = openKube(servers.kubeconfig);
  afterAll(() => kube.close());

  test.for([
    ['its defaults', {}],
    ['everything on', EVERYTHING_ON],
    // The agent is privileged.
    ['a trial', { trial: { enabled: true }, agent: { enabled: false } }],
  ] as const)('with %s passes lint, a server-side apply and the restricted pod standard', async ([, values]) => {
    expect(await helm(['lint', '--strict'], values)).toContain('0 chart(s) failed');

    const name = uniqueName('chart');
    await kube.create('/api/v1/namespaces', {
      metadata: { name, labels: { 'pod-security.kubernetes.io/warn': 'restricted' } },
    });
    // The longest name that Helm takes. The Prometheus Operator's kinds are not installed here.
    const manifests = await renderChart('r'.repeat(53), name, values);
    const items = manifests.filter(({ apiVersion }) => !apiVersion.startsWith('monitoring.coreos.com'));
    const flags = ['--server-side', '--dry-run=server', '--validate=strict', '--warnings-as-errors'];
    const target = ['--kubeconfig', servers.kubeconfig, '--cache-dir', join(servers.dir, name)];
    const applying = run(servers.programs.kubectl, ['apply', ...flags, ...target, '--filename', '-']);
    applying.child.stdin?.end(JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
    expect((await applying).stdout.match(/serverside-applied/g)).toHaveLength(items.length);
  });

  test('starts in dry run, wants tokens, and keeps the two roles apart', async () => {
    const manifests = await renderChart('lazaret', 'ops');
    expect(parseConfig(configIn(manifests))).toMatchObject({
      dryRun: true,
      auth: { mode: 'token' },
      listen: { http: { host: '0.0.0.0', port: 8080 }, grpc: { port: 50051 } },
    });
    const pods = ofKind(manifests, 'Deployment').map(({ spec }) => spec.template);
    expect(pods.map(({ spec }) => [spec.serviceAccountName, ...spec.containers[0].args].join(' '))).toEqual([
      'lazaret-ingest serve --role ingest',
      'lazaret-worker serve --role worker',
    ]);
    const labels = pods.map(({ metadata }) => metadata.labels);
    expect(ofKind(manifests, 'PodDisruptionBudget').map(({ spec }) => spec.selector.matchLabels)).toEqual(labels);
    expect(ofKind(manifests, 'Service').map(({ spec }) => spec.selector)).toEqual([labels[0]]);
  });

  test('hands on the config, the alerts and the dashboard unchanged', async () => {
    const manifests = await renderChart('lazaret', 'ops', EVERYTHING_ON);
    const { listen, ...config } = configIn(manifests);
    const drain = { ...EVERYTHING_ON.config.drain, lifelines: expect.any(Array) };
    expect(config).toEqual({ ...EVERYTHING_ON.config, drain, dryRun: true });
    const file = (name: string) => readFileSync(inPackage(`deploy/helm/lazaret/monitoring/${name}`), 'utf8');
    expect(ofKind(manifests, 'PrometheusRule')).toMatchObject([
      { metadata: { labels: { release: 'prometheus' } }, spec: parse(file('alerts.yaml')) },
    ]);
    expect(manifests.find(({ metadata }) => metadata.labels?.grafana_dashboard)?.data).toEqual({
      'lazaret.json': file('dashboard.json'),
    });
    const [, { spec }] = ofKind(manifests, 'Deployment');
    expect(spec.replicas).toBe(3);
    expect(spec.template.spec.containers[0].readinessProbe.httpGet.scheme).toBe('HTTPS');
  });

  test('refuses a misspelt value, and a tag that YAML has made a number', async () => {
    await expect(renderChart('lazaret', 'ops', { dryRun: false })).rejects.toThrow(/dryRun/);
    await expect(renderChart('lazaret', 'ops', { image: { tag: 1.1 } })).rejects.toThrow(/tag/);
  });

  test('has the version of the package', () => {
    const { version } = JSON.parse(readFileSync(inPackage('package.json'), 'utf8'));
    expect(parse(readFileSync(inPackage('deploy/helm/lazaret/Chart.yaml'), 'utf8')).appVersion).toBe(version);
  });
});

test('the Compose file is valid, starts in dry run and publishes ports on loopback only', async () => {
  const args = ['--file', inPackage('docker-compose.yml'), 'config', '--format', 'json'];
  const { services } = JSON.parse((await run((await findTools())['docker-compose'], args)).stdout);
  const ports = Object.values<Manifest>(services).flatMap((service) => service.ports ?? []);
  expect(new Set(ports.map((port) => port.host_ip))).toEqual(new Set(['127.0.0.1']));

  expect(loadConfig(inPackage('deploy/compose/lazaret.yaml'), services.lazaret.environment)).toMatchObject({
    dryRun: true,
    mongodb: { uri: 'mongodb://mongodb:27017' },
  });
});
