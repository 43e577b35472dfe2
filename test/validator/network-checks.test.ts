import { lookup } from 'node:dns/promises';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { reach } from '../../validator/reach.js';
import { object, outcomeOf, type Case } from './support.js';

// The real ones would reach whatever cluster the tests happen to run in.
vi.mock('node:dns/promises');
vi.mock('../../validator/reach.js');
afterEach(() => void vi.unstubAllEnvs());

describe('control_plane', () => {
  const version = { gitVersion: 'v1.34.0' };
  test.each<Case>([
    ['ready, seen from outside', {}, 'pass', 'cannot be seen from outside'],
    ['not ready', { readyz: 500 }, 'fail', 'says that it is not ready'],
    ['no /readyz', { readyz: 403, version }, 'unknown', 'v1.34.0'],
    ['a load balancer with nothing behind it', { readyz: 502, version: 502 }, 'unknown', '502'],
    ['unreadable nodes', { nodes: 403 }, 'unknown', '403'],
    ['not ready, and unreadable nodes', { readyz: 503, nodes: 503 }, 'fail', 'not ready'],
  ])('%s', outcomeOf('control_plane'));

  test.each([
    [true, 'reached', 'pass', 'DNS and Service routing work'],
    [true, 'unreachable', 'fail', 'the Service kubernetes.default.svc cannot be reached'],
    [false, 'reached', 'fail', 'in-cluster DNS does not resolve'],
  ] as const)('in a pod, where DNS works: %s, and the Service is %s', async (resolves, outcome, result, text) => {
    vi.stubEnv('KUBERNETES_SERVICE_HOST', 'canned.invalid');
    if (resolves) vi.mocked(lookup).mockResolvedValue({ address: '192.0.2.1', family: 4 });
    else vi.mocked(lookup).mockRejectedValue(new Error('ENOTFOUND'));
    vi.mocked(reach).mockClear().mockResolvedValue({ outcome });
    await outcomeOf('control_plane')('', {}, result, text);
    expect(vi.mocked(reach).mock.calls.map(([{ host }]) => host)).toEqual(resolves ? ['192.0.2.1'] : []);
  });
});

describe('endpoint_reachability', () => {
  const endpoints = [{ name: 'registry', url: 'https://registry.invalid/v2?token=secret' }];
  test.each([
    ['reached', 'pass', 'registry answers'],
    ['doubtful', 'warning', 'TLS fails'],
    ['unreachable', 'fail', 'registry (registry.invalid port 443) cannot be reached'],
    ['untested', 'unknown', 'could not be looked up'],
  ] as const)('%s', (outcome, result, text) => {
    vi.mocked(reach).mockResolvedValue({ outcome });
    return outcomeOf('endpoint_reachability')('', {}, result, text, { endpoints });
  });
  test.each<Case>([['none set', {}, 'not-applicable', 'no endpoints']])('%s', outcomeOf('endpoint_reachability'));
});

describe('configurable_netpol', () => {
  const pair = {
    name: 'web-db',
    a: { namespace: 'web', podSelector: { app: 'shop' } },
    b: { namespace: 'db' },
    port: 5432,
  };
  const namespaces = {
    'namespaces/web': object('web', {}, { labels: { team: 'shop' } }),
    'namespaces/db': object('db'),
  };
  const policies = (namespace: string, ...specs: object[]) => ({
    ...namespaces,
    [`${namespace}/networkpolicies`]: specs.map((spec) => object(`${namespace}/policy`, { spec })),
  });
  const ingress = (...rules: object[]) => ({ policyTypes: ['Ingress'], ingress: rules });
  const into = (rule: object) => policies('db', ingress(rule));
  const team = (operator: string, values?: string[]) => ({
    from: [{ namespaceSelector: { matchExpressions: [{ key: 'team', operator, values }] } }],
  });
  const app = (name: string) => ({ podSelector: { matchLabels: { app: name } } });
  const blocked = 'ingress from web to db on TCP 5432 is blocked';

  test.each<Case>([
    ['no policies', namespaces, 'pass', 'is allowed'],
    ['default deny', policies('db', ingress()), 'fail', blocked],
    ['default deny and an allowance', policies('db', ingress(), ingress({})), 'pass', 'allowed'],
    ['the way back denied', policies('web', ingress()), 'fail', 'ingress from db to web'],
    ['egress denied', policies('web', { policyTypes: ['Egress'] }), 'fail', 'egress from web to db'],
    ['a policy for other pods', policies('web', { ...ingress(), ...app('blog') }), 'pass', 'allowed'],
    ['a pod selector alone, which means the same namespace', into({ from: [app('shop')] }), 'fail', blocked],
    ['both selectors', into({ from: [{ namespaceSelector: {}, ...app('shop') }] }), 'pass', 'allowed'],
    ['both selectors, other pods', into({ from: [{ namespaceSelector: {}, ...app('blog') }] }), 'fail', blocked],
    ['In', into(team('In', ['shop'])), 'pass', 'allowed'],
    ['NotIn', into(team('NotIn', ['shop'])), 'fail', blocked],
    ['Exists', into(team('Exists')), 'pass', 'allowed'],
    ['DoesNotExist', into(team('DoesNotExist')), 'fail', blocked],
    ['another port', into({ ports: [{ port: 80 }] }), 'fail', blocked],
    ['another protocol', into({ ports: [{ protocol: 'UDP' }] }), 'fail', blocked],
    ['a range of ports', into({ ports: [{ port: 5000, endPort: 6000 }] }), 'pass', 'allowed'],
    ['a named port', into({ ports: [{ port: 'sql' }] }), 'unknown', 'named port'],
    ['an address block', into({ from: [{ ipBlock: {} }] }), 'unknown', 'address block'],
    ['an address block on another port', into({ from: [{ ipBlock: {} }], ports: [{ port: 80 }] }), 'fail', blocked],
    ['a missing namespace', { 'namespaces/web': object('web') }, 'fail', 'no namespace db'],
    ['an API error', { ...namespaces, networkpolicies: 403 }, 'unknown', '403'],
    ['no pairs', {}, 'not-applicable', 'no pairs', { networkPolicies: {} }],
  ])('%s', outcomeOf('configurable_netpol', { networkPolicies: { pairs: [pair] } }));
});
