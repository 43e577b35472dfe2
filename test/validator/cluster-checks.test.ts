import { describe, test } from 'vitest';
import { object, outcomeOf, ready, served, type Case } from './support.js';

const node = (name: string, status: object = {}, rest: object = {}, metadata: object = {}) =>
  object(name, { status: { ...ready(), ...status }, ...rest }, metadata);
const gpus = (capacity: number | string, allocatable = capacity, name = 'nvidia.com/gpu') => ({
  capacity: { [name]: String(capacity) },
  allocatable: { [name]: String(allocatable) },
});

describe('worker_nodes_all_ready', () => {
  test.each<Case>([
    ['all Ready', { nodes: [node('a'), node('b')] }, 'pass', '2 of 2'],
    ['one down', { nodes: [node('a'), node('b', ready(false))] }, 'fail', 'not Ready: b'],
    ['no nodes', {}, 'not-applicable', 'no nodes'],
    ['an API error', { nodes: 500 }, 'unknown', '500'],
  ])('%s', outcomeOf('worker_nodes_all_ready'));
});

describe('webhooks', () => {
  const api = 'admissionregistration.k8s.io/v1';
  const [mutating, validating] = ['mutatingwebhookconfigurations', 'validatingwebhookconfigurations'];
  test.each<Case>([
    ['both kinds', { [api]: served(mutating, validating) }, 'pass', 'are served'],
    ['one kind', { [api]: served(validating) }, 'fail', 'mutating webhooks are not served'],
    ['no such group', {}, 'fail', 'not served'],
    ['an API error', { [api]: 503 }, 'unknown', '503'],
    ['skipped', { [api]: 503 }, 'not-applicable', 'skipped', { skip: ['Webhooks'] }],
  ])('%s', outcomeOf('webhooks'));
});

describe('network_policies_supported', () => {
  const api = { 'networking.k8s.io/v1': served('networkpolicies') };
  const plugin = (numberReady: number) => [object('calico-system/calico-node', { status: { numberReady } })];
  const ofProbe = object('a/b', {}, { labels: { 'lazaret.dev/probe': '1' } });
  test.each<Case>([
    ['a known plugin', { ...api, daemonsets: plugin(3) }, 'pass', 'calico-node'],
    ['a policy', { ...api, networkpolicies: [object('a/b')] }, 'pass', 'in use'],
    ['a plugin that is down', { ...api, daemonsets: plugin(0) }, 'fail', 'neither'],
    ["only a probe's policy", { ...api, networkpolicies: [ofProbe] }, 'fail', 'neither'],
    ['no API', {}, 'fail', 'not served'],
    ['an API error', { ...api, networkpolicies: 403 }, 'unknown', '403'],
  ])('%s', outcomeOf('network_policies_supported'));
});

describe('gpu_resources', () => {
  test.each<Case>([
    ['capacity, though none is allocatable', { nodes: [node('a', gpus(8, 0)), node('b')] }, 'pass', '8 GPUs on 1 node'],
    ['a quantity with a suffix', { nodes: [node('a', gpus('1k'))] }, 'pass', '1000 GPUs'],
    ['no capacity', { nodes: [node('a', gpus(0))] }, 'fail', 'no node has'],
    ['an API error', { nodes: 429 }, 'unknown', '429'],
  ])('%s', outcomeOf('gpu_resources'));
});

describe('gpu_allocatable', () => {
  const labelled = { labels: { 'nvidia.com/gpu.present': 'true' } };
  const justBooted = ready(true, new Date().toISOString());
  const slices = { 'nvidia.com/gpu': '0', 'nvidia.com/mig-1g.10gb': '7' };
  test.each<Case>([
    ['all there', { nodes: [node('a', gpus(8))] }, 'pass', 'on 1 node'],
    ['MIG slices', { nodes: [node('a', { capacity: slices, allocatable: slices }, {}, labelled)] }, 'pass', '1 node'],
    [
      'one unhealthy',
      { nodes: [node('a', gpus(8)), node('b', gpus(8, 7))] },
      'fail',
      '7 of 8 GPUs are allocatable on b',
    ],
    ['all gone', { nodes: [node('a', gpus(0), {}, labelled)] }, 'fail', 'no GPU is allocatable on a'],
    ['none yet after a boot', { nodes: [node('a', { ...gpus(8, 0), ...justBooted })] }, 'unknown', 'long enough'],
    ['never offered', { nodes: [node('a', {}, {}, labelled)] }, 'warning', 'no device plugin'],
    ['cordoned', { nodes: [node('a', gpus(8, 0), { spec: { unschedulable: true } })] }, 'not-applicable', 'no GPU'],
    ['no GPU nodes', { nodes: [node('a')] }, 'not-applicable', 'no GPU node'],
    ['an API error', { nodes: 500 }, 'unknown', '500'],
  ])('%s', outcomeOf('gpu_allocatable'));
});

describe('gpu_operator', () => {
  const pod = (name: string, isReady = true) =>
    object(name, { status: ready(isReady) }, { labels: { app: 'gpu-operator' } });
  test.each<Case>([
    ['in its namespace', { 'gpu-operator/pods': [pod('gpu-operator/a')] }, 'pass', 'in gpu-operator'],
    ['elsewhere, by label', { 'v1/pods': [pod('nvidia/a')] }, 'pass', 'in nvidia'],
    ['in another namespace', { 'gpus/pods': [pod('gpus/a')] }, 'pass', 'in gpus', { gpuOperatorNamespace: 'gpus' }],
    ['not Ready', { 'gpu-operator/pods': [pod('gpu-operator/a', false)] }, 'fail', 'none of its pods'],
    ['not there', { 'v1/pods': [object('default/web')] }, 'fail', 'no pods'],
    ['an API error', { pods: 403 }, 'unknown', '403'],
  ])('%s', outcomeOf('gpu_operator'));
});

describe('smb_csi', () => {
  const at = (tag: string) => {
    const containers = [
      { image: 'registry.example/csi-provisioner:v5.2.0' },
      { image: `registry.example/smbplugin${tag}` },
    ];
    return {
      'smb.csi.k8s.io': {},
      deployments: [object('a/csi-smb-controller', { spec: { template: { spec: { containers } } } })],
    };
  };
  test.each<Case>([
    ['the oldest allowed', at(':v1.16.0'), 'pass', '1.16.0'],
    ['a newer one, with a digest', at(':v1.100.0@sha256:00'), 'pass', '1.100.0'],
    ['an older one', at(':v1.9.0'), 'fail', '1.9.0'],
    ['no version', at(':latest'), 'warning', 'names no version'],
    ['no driver', {}, 'fail', 'no driver'],
    ['an API error', { ...at(''), deployments: 500 }, 'unknown', '500'],
  ])('%s', outcomeOf('smb_csi'));
});

describe('default_storage_class', () => {
  const annotated = (prefix: string, value: string) => ({
    storageclasses: [object('fast', {}, { annotations: { [`${prefix}.kubernetes.io/is-default-class`]: value } })],
  });
  test.each<Case>([
    ['a default', annotated('storageclass', 'true'), 'pass', 'fast'],
    ['a default by the beta annotation', annotated('storageclass.beta', 'true'), 'pass', 'fast'],
    ['a class that is no default', annotated('storageclass', 'false'), 'fail', 'no StorageClass'],
    ['an API error', { storageclasses: 403 }, 'unknown', '403'],
  ])('%s', outcomeOf('default_storage_class'));
});
