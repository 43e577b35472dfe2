import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { AddressInfo } from 'node:net';
import { connect, createServer } from 'node:tls';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { parseConfig } from '../../config/load.js';
import { whyUnsafe } from '../../config/sections/api.js';
import { selects } from '../../core/selector.js';
import { configIn, helm, ofKind, renderChart, type Manifest } from '../support/chart.js';

const TAINTING = {
  name: 'hot',
  match: { all: [{ kind: 'Node', expression: 'true' }] },
  taint: { key: 'example.com/hot' },
};
const trial = await renderChart('lazaret', 'ops', {
  trial: { enabled: true },
  config: { quarantine: { ruleSets: [TAINTING] } },
  tolerations: [{ key: 'pool', operator: 'Exists' }],
  affinity: { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, preference: {} }] } },
});
const named = (kind: string, name: string) => ofKind(trial, kind).find(({ metadata }) => metadata.name === name)!;
const podsIn = (manifests: Manifest[]) =>
  [...ofKind(manifests, 'Deployment'), ...ofKind(manifests, 'StatefulSet')].map(({ spec }) => spec.template);

describe('a trial', () => {
  test('starts in dry run, with the agent, the console and a Job that reboots', () => {
    const config = parseConfig(configIn(trial));
    expect(config).toMatchObject({
      dryRun: true,
      api: { enabled: true },
      auth: { serviceAccounts: { ownNode: expect.arrayContaining(['ops/lazaret-agent']) } },
      remediation: { actions: { reboot: { provider: 'job', effect: 'reboot' } } },
    });
    expect(whyUnsafe(config)).toBeUndefined();
    expect(named('Role', 'lazaret-worker').rules).toContainEqual(expect.objectContaining({ resources: ['jobs'] }));
  });

  test('gives the agent the authority that vouches for ingest, and no key', async ({ onTestFinished }) => {
    const { containers, volumes } = named('DaemonSet', 'lazaret-agent').spec.template.spec;
    const url = new URL(containers[0].args.find((arg) => arg.startsWith('--url=')).slice('--url='.length));
    const { data } = named('Secret', volumes.find(({ name }) => name === 'ca').secret.secretName);
    expect([url.protocol, Object.keys(data)]).toEqual(['https:', ['ca.crt']]);

    const tls = named('Secret', 'lazaret-trial-tls').data;
    const server = createServer({ cert: atob(tls['tls.crt']), key: atob(tls['tls.key']) }, (socket) => socket.end());
    onTestFinished(() => void server.close());
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const { port } = server.address() as AddressInfo;
    const agent = connect({ host: '127.0.0.1', port, servername: url.hostname, ca: atob(data['ca.crt']) });
    await once(agent.resume(), 'secureConnect');
    expect(agent.authorized).toBe(true);
  });

  test.for(['mongodb', 'temporal'])('keeps %s on a volume, and open to this release alone', (server) => {
    const { metadata, spec } = named('StatefulSet', `lazaret-${server}`).spec.template;
    const { claimName } = spec.volumes.find(({ name }) => name === 'data').persistentVolumeClaim;
    expect(named('PersistentVolumeClaim', claimName).metadata.annotations).toEqual({
      'helm.sh/resource-policy': 'keep',
    });

    const policy = named('NetworkPolicy', `lazaret-${server}`).spec;
    const callers = [...ofKind(trial, 'Deployment').map((one) => one.spec.template), ofKind(trial, 'Pod')[0]];
    expect(policy.podSelector.matchLabels).toEqual(metadata.labels);
    expect(policy.ingress).toEqual([
      {
        ports: [{ port: spec.containers[0].ports[0].containerPort, protocol: 'TCP' }],
        from: callers.map((pod) => ({ podSelector: { matchLabels: pod.metadata.labels } })),
      },
    ]);
  });

  test('names each of its pods as a lifeline, and lets it start on a quarantined node', () => {
    const { lifelines } = parseConfig(configIn(trial)).drain;
    expect(podsIn(trial)).toHaveLength(4);
    for (const { metadata, spec } of podsIn(trial)) {
      expect(lifelines.filter(({ podSelector }) => selects(podSelector, metadata.labels))).toMatchObject([
        { namespace: 'ops' },
      ]);
      expect(spec.tolerations.map(({ key }) => key)).toEqual([
        'node.kubernetes.io/unschedulable',
        'example.com/hot',
        'pool',
      ]);
      expect(spec.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution).toMatchObject([
        { weight: 1 },
        { weight: 100 },
      ]);
    }
  });

  test('gives way to what the values say', async () => {
    const reboot = { provider: 'karpenter' };
    const config = { api: { enabled: false }, remediation: { actions: { reboot } } };
    const manifests = await renderChart('lazaret', 'ops', {
      trial: { enabled: true },
      agent: { enabled: false },
      config,
    });
    expect(configIn(manifests).remediation.actions.reboot).toEqual(reboot);
    expect([configIn(manifests).api.enabled, ofKind(manifests, 'DaemonSet')]).toEqual([false, []]);
  });

  test('has the servers that the tests run, as Compose does', () => {
    const pins = parse(readFileSync('environment.yml', 'utf8')).dependencies.map((pin) => pin.split('='));
    const { mongodb, 'temporalio-cli': temporal } = Object.fromEntries(pins);
    const images = [`mongo:${mongodb.replace(/\.\d+$/, '')}`, `temporalio/temporal:${temporal}`];
    const { services } = parse(readFileSync('docker-compose.yml', 'utf8'));
    expect(ofKind(trial, 'StatefulSet').map(({ spec }) => spec.template.spec.containers[0].image)).toEqual(images);
    expect([services.mongodb.image, services.temporal.image]).toEqual(images);
  });
});

test('without a trial the chart brings no server, secret or agent', async () => {
  const kinds = new Set((await renderChart('lazaret', 'ops')).map(({ kind }) => kind));
  expect(['StatefulSet', 'Secret', 'DaemonSet', 'NetworkPolicy'].filter((kind) => kinds.has(kind))).toEqual([]);
});

test.for([
  [{}, ['An image', 'Temporal and MongoDB', 'A monitor', 'A way to reboot']],
  [{ trial: { enabled: true } }, ['An image', 'Volumes']],
  [{ trial: { enabled: true, storage: { node: 'n1' } }, image: { repository: 'example.com/lazaret' } }, []],
  [
    {
      connectionSecret: '',
      agent: { enabled: true },
      config: { api: { enabled: 'on' }, remediation: { enabled: false } },
    },
    ['An image', 'TLS'],
  ],
] as const)('the notes of %j say what is missing: %j', async ([values, missing]) => {
  const [, notes = ''] = (await helm(['install', 'lazaret', '--dry-run=client'], values)).split('\nNOTES:\n');
  expect(notes.match(/(?<=^- )[^,.]+/gm) ?? []).toEqual(missing);
  expect(notes).toContain('test lazaret --logs');
});
