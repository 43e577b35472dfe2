import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { parseConfig } from '../../config/load.js';
import { stampAt } from '../../core/stamp.js';
import { pathOf } from '../../platform/kube/paths.js';
import { examineTheirStore } from '../../tools/doctor/their-store.js';
import { gpuFault } from '../../tools/sandbox/cluster/index.js';
import { helm, renderChart, type Manifest } from '../support/chart.js';
import '../support/cluster-dns.js';
import { storedEvents } from '../support/journal.js';
import { theirDocument } from '../support/nvsentinel.js';
import { startRig, type Rig } from '../support/rig.js';
import { accountToken, grpcCall } from '../support/senders.js';
import { issueClient, makeAuthority, mountSecret, startTheirTlsStore } from '../support/their-tls-store.js';
import { until } from '../support/until.js';
import { uniqueName } from '../support/workloads.js';

const CLUSTER_DNS = `--import=${new URL('../support/cluster-dns.js', import.meta.url)}`;
const SECRET = 'mongo-app-client-cert-secret';

let rig: Rig;
let theirs: Awaited<ReturnType<typeof startTheirTlsStore>>;

beforeAll(async () => {
  rig = await startRig({}, { serve: false, simulate: false });
  theirs = await startTheirTlsStore(rig.servers, join(rig.dir, 'theirs'));
});
afterAll(async () => {
  await rig.close();
  await theirs?.close();
});

const valuesFor = (store: object = {}, more = {}) => ({ nvsentinel: { store: { enabled: true, ...store }, ...more } });
const ofKind = (manifests: Manifest[], wanted: string) => manifests.filter(({ kind }) => kind === wanted);

/** Where each of the chart's pods has this Secret. */
function mountsOf(manifests: Manifest[], secretName: string): string[] {
  return ofKind(manifests, 'Deployment').map(({ spec }) => {
    const { volumes, containers } = spec.template.spec;
    const volume = volumes.find(({ secret }) => secret?.secretName === secretName);
    return containers[0].volumeMounts.find(({ name }) => name === volume?.name)?.mountPath;
  });
}

/** The chart's settings, with the Secret mounted in `dir`, and the port of our MongoDB. */
async function storeFromChart(flavor: string, dir: string) {
  const manifests = await renderChart('lazaret', 'nvsentinel', valuesFor({ flavor }));
  const [mount = '', other] = mountsOf(manifests, SECRET);
  expect(mount).toBe(other);
  const text: string = manifests.find(({ data }) => data?.['lazaret.yaml'])?.data['lazaret.yaml'];
  return parse(text.replaceAll(mount, dir).replace(':27017', `:${theirs.port}`)).nvsentinel.store;
}

describe('doctor', () => {
  async function finding(store: object) {
    const { result, detail } = await examineTheirStore(parseConfig({ nvsentinel: { store } }).nvsentinel.store!);
    return `${result}: ${detail}`;
  }

  async function mounted(flavor = 'bitnami', client = {}, issuer = theirs.ca, trusted = theirs.ca) {
    const dir = join(rig.dir, uniqueName('secret'));
    await mountSecret(dir, await issueClient(issuer, client), trusted);
    return storeFromChart(flavor, dir);
  }
  const changed = async (change: (store: { uri: string; tls: Record<string, string> }) => object) =>
    change(await mounted());
  const withHost = (host: string) =>
    changed((store) => ({ ...store, uri: store.uri.replace(/\/\/[^:]+/, `//${host}`) }));

  // One at a time: making keys holds up the event loop, and another case's connection would time out.
  test.for<[string, () => Promise<object>, RegExp]>([
    ['their Bitnami MongoDB', () => mounted('bitnami'), /^ok: .* can be followed/],
    ['their Percona MongoDB', () => mounted('percona'), /^ok: .* can be followed/],
    ['no TLS', () => changed(({ uri }) => ({ uri })), /^fail: .*wants TLS/],
    [
      'no client certificate',
      () => changed(({ uri, tls }) => ({ uri, tls: { caFile: tls.caFile } })),
      /^fail: .*a client certificate/,
    ],
    ['a short host name', () => withHost('mongodb-headless.nvsentinel'), /^fail: .*only whole names/],
    [
      'a forwarded port',
      () =>
        changed((store) => ({
          ...store,
          uri: `mongodb://localhost:${theirs.port}/?directConnection=true&tlsAllowInvalidHostnames=true`,
        })),
      /^ok/,
    ],
    ['an unknown host', () => withHost('mongodb.invalid'), /^fail: .*mongodb-rs0 with Percona/],
    [
      'another authority',
      async () => mounted('bitnami', {}, theirs.ca, await makeAuthority('other')),
      /^fail: .*caFile must be/,
    ],
    [
      'an unknown user',
      () => mounted('bitnami', { subject: 'O=Ops,CN=lazaret' }),
      /^fail: .*the user CN=lazaret,O=Ops/,
    ],
    ['a certificate near its end', () => mounted('bitnami', { days: 3 }), /^warn: the client certificate expires/],
    ['a certificate past its end', () => mounted('bitnami', { days: -1 }), /^fail: the client certificate expired/],
    [
      'a missing file',
      () => changed((store) => rm(store.tls.keyFile ?? '').then(() => store)),
      /^fail: nvsentinel.store.tls.keyFile: ENOENT/,
    ],
  ])('tells of %s', async ([, store, expected], { expect }) => {
    expect(await finding(await store())).toMatch(expected);
  });
});

describe('serve', () => {
  const secret = () => join(rig.dir, 'mounted');
  const add = (event: ReturnType<typeof gpuFault>, metadata = {}) =>
    theirs.events.insertOne(theirDocument({ ...event, metadata }));
  const arrival = (node: string, copies = 1) =>
    until(`${node} to be stored`, async () => (await storedEvents(rig.db, node)).length === copies);

  test('takes up a renewed certificate with no restart, and has lost nothing meanwhile', async () => {
    await mountSecret(secret(), await issueClient(theirs.ca, { days: -1 }), theirs.ca);
    await rig.rewriteConfig({
      auth: { mode: 'token' },
      nvsentinel: { store: await storeFromChart('bitnami', secret()) },
    });
    await rig.startServe({ role: 'ingest', env: { NODE_OPTIONS: CLUSTER_DNS } });
    await add(gpuFault('while-expired'));
    await until('a complaint', () => rig.logs().includes('"job":"NVSentinel store"'));
    expect(await storedEvents(rig.db, 'while-expired')).toEqual([]);

    await mountSecret(secret(), await issueClient(theirs.ca), theirs.ca);
    await arrival('while-expired');
  });

  test('keeps its certificate while the files are broken', async () => {
    await mountSecret(secret(), { cert: '', key: '' }, theirs.ca);
    await theirs.restart();
    await add(gpuFault('after-restart'));
    await arrival('after-restart');
    expect(rig.logs()).toContain('tls.crt holds no PEM');
  });

  test.for([
    ['by a right clock', 0],
    ['by a clock that is ahead', 3_600_000],
  ] as const)('counts an event once that comes by their sink and their store, stamped %s', async ([, lead]) => {
    const node = uniqueName('twice');
    const event = gpuFault(node, { generatedTimestamp: stampAt(Date.now() + lead) });
    const headers = [`authorization: Bearer ${await accountToken(rig.kube, 'nvsentinel/platform-connectors', node)}`];
    const faults = async () => (await rig.db.collection('ledgers').findOne({ _id: node as never }))?.ledger.faults;
    expect((await grpcCall(rig.serve.grpcAddress, { events: [event] }, { headers })).code).toBe('OK');
    await until('the fault', async () => (await faults())?.length);
    await add(event, { trace_id: 'abc' });
    await arrival(node, 2);
    await add(gpuFault(node, { checkName: 'Later' }));
    await until('a later fault', async () => (await faults()).length > 1);
    expect((await faults()).map(({ sightings }) => sightings.length)).toEqual([1, 1]);
  });

  test('logs and counts what it refuses, and a flood takes few lines', async () => {
    const headers = [`authorization: Bearer ${await accountToken(rig.kube, 'nvsentinel/platform-connectors', 'own')}`];
    await grpcCall(rig.serve.grpcAddress, { events: [gpuFault('own')] });
    await grpcCall(rig.serve.grpcAddress, { events: [gpuFault('other')] }, { headers });
    const { authorization } = Object.fromEntries(headers.map((header) => header.split(': ')));
    const post = (index: number) =>
      fetch(`${rig.serve.url}/v1/events`, {
        method: 'POST',
        headers: { authorization },
        body: JSON.stringify(gpuFault(`n${index}`)),
      });
    await Promise.all(Array.from({ length: 60 }, (_unset, index) => post(index)));

    const counted = await rig.metrics();
    expect(counted).toContain('lazaret_refused_batches_total{status="401"} 1\n');
    expect(counted).toContain('lazaret_refused_batches_total{status="403"} 61\n');
    await until('the log', () => rig.logs().includes('not for n'));
    expect(rig.logs()).toContain('401 for 127.0.0.1: a token is required');
    expect(rig.logs()).toContain(
      '403 for 127.0.0.1: nvsentinel/platform-connectors may speak only for own, not for other',
    );
    expect(rig.logs().match(/403 for/g)?.length).toBeLessThanOrEqual(20);
  });
});

describe('the chart', () => {
  async function policiesAccepted(manifests: Manifest[]) {
    const policies = ofKind(manifests, 'NetworkPolicy');
    for (const policy of policies) {
      const { apiVersion, metadata } = policy;
      await rig.kube.createOnce('/api/v1/namespaces', { metadata: { name: metadata.namespace } });
      const path = pathOf({ apiVersion, plural: 'networkpolicies', namespace: metadata.namespace });
      await rig.kube.create(path, policy, { query: { dryRun: 'All', fieldValidation: 'Strict' } });
    }
    return policies;
  }
  const podLabels = (manifests: Manifest[]) =>
    ofKind(manifests, 'Deployment').map(({ spec }) => spec.template.metadata.labels);

  test.for([
    ['bitnami', 'mongodb'],
    ['percona', 'percona-server-mongodb'],
  ])('from another namespace, opens their %s pods to ours', async ([flavor, name]) => {
    const manifests = await renderChart('lazaret', 'ops', valuesFor({ flavor }));
    const from = podLabels(manifests).map((matchLabels) => ({
      namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': 'ops' } },
      podSelector: { matchLabels },
    }));
    expect(await policiesAccepted(manifests)).toMatchObject([
      {
        metadata: { namespace: 'nvsentinel' },
        spec: {
          podSelector: { matchLabels: { 'app.kubernetes.io/name': name } },
          ingress: [{ ports: [{ port: 27017 }], from: expect.arrayContaining(from) }],
        },
      },
    ]);
  });

  test('in their namespace, opens our own ports', async () => {
    const manifests = await renderChart('lazaret', 'nvsentinel', valuesFor());
    const policies = await policiesAccepted(manifests);
    expect(policies.map(({ spec }) => spec.podSelector.matchLabels)).toEqual(podLabels(manifests));
    expect(policies[0]?.spec.ingress).toMatchObject([{ ports: [{ port: 8080 }, { port: 50051 }] }]);
  });

  test('copies their Secret from another namespace, unless one is here', async () => {
    const [ours, namespace] = [uniqueName('ours'), uniqueName('theirs')];
    const data = { 'tls.crt': 'YQ==', 'tls.key': 'Yg==', 'ca.crt': 'Yw==' };
    const addSecretTo = async (name: string) => {
      await rig.kube.createOnce('/api/v1/namespaces', { metadata: { name } });
      await rig.kube.create(`/api/v1/namespaces/${name}/secrets`, { metadata: { name: SECRET }, data });
    };
    const render = async (): Promise<Manifest[]> => {
      const args = ['template', 'lazaret', '-n', ours, '--dry-run=server', '--kubeconfig', rig.servers.kubeconfig];
      return parseAllDocuments(await helm(args, valuesFor({}, { namespace }))).flatMap((one) => one.toJS() ?? []);
    };
    await addSecretTo(namespace);
    const copied = await render();
    expect(ofKind(copied, 'Secret')).toMatchObject([
      { metadata: { name: 'lazaret-nvsentinel', namespace: ours }, data },
    ]);
    expect(mountsOf(copied, 'lazaret-nvsentinel')).toEqual(['/etc/lazaret/nvsentinel', '/etc/lazaret/nvsentinel']);

    await addSecretTo(ours);
    const local = await render();
    expect([ofKind(local, 'Secret'), mountsOf(local, SECRET).filter(Boolean).length]).toEqual([[], 2]);
  });
});
