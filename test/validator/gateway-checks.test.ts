import { describe, test } from 'vitest';
import { GATEWAY_KINDS, object, OUR_GATEWAY, outcomeOf, proxyLabels, ready, served, type Case } from './support.js';

const ALPHA = 'gateway.networking.k8s.io/v1alpha2';

describe('gateway_api_crds', () => {
  const betaOnly = { 'gateway.networking.k8s.io/v1': 404, 'gateway.networking.k8s.io/v1beta1': served('httproutes') };
  const allAtV1 = {
    'gateway.networking.k8s.io': { versions: [{ groupVersion: 'gateway.networking.k8s.io/v1' }] },
    'gateway.networking.k8s.io/v1': served(
      'gatewayclasses',
      'gateways',
      'httproutes',
      'grpcroutes',
      'tcproutes',
      'referencegrants',
    ),
  };
  test.each<Case>([
    ['all kinds', GATEWAY_KINDS, 'pass', 'v1/httproutes'],
    ['the standard channel before v1.6', { ...GATEWAY_KINDS, [ALPHA]: 404 }, 'fail', 'tcproutes is not served'],
    ['every kind at v1', allAtV1, 'pass', 'tcproutes'],
    [
      'a version that the config demands',
      allAtV1,
      'fail',
      'v1alpha2/tcproutes',
      { gateways: { requiredKinds: ['v1alpha2/tcproutes'] } },
    ],
    ['a kind at another version', { ...GATEWAY_KINDS, ...betaOnly }, 'fail', 'v1/httproutes is not served'],
    ['no Gateway API', {}, 'fail', 'gateways is not served'],
    ['a discovery error', { ...GATEWAY_KINDS, [ALPHA]: 503 }, 'unknown', '503'],
    [
      'an error beside a missing kind',
      { ...GATEWAY_KINDS, 'gateway.networking.k8s.io/v1': 404, [ALPHA]: 503 },
      'fail',
      '503',
    ],
    ['none required', {}, 'not-applicable', 'no kinds', { gateways: { requiredKinds: [] } }],
  ])('%s', outcomeOf('gateway_api_crds'));
});

describe('gateway_routes', () => {
  test.each<Case>([
    ['served', GATEWAY_KINDS, 'pass', 'udproutes'],
    ['not served', { ...GATEWAY_KINDS, [ALPHA]: served('tcproutes') }, 'fail', 'udproutes is not served'],
    ['a discovery error', { 'gateway.networking.k8s.io': 500 }, 'unknown', '500'],
    ['none wanted', {}, 'not-applicable', 'no kinds', { gateways: { optionalKinds: [] } }],
  ])('%s', outcomeOf('gateway_routes'));
});

describe('envoy_gateway', () => {
  const pods = 'envoy-gateway-system/pods';
  const controller = (isReady: boolean) =>
    object('e/c', { status: ready(isReady) }, { labels: { 'control-plane': 'envoy-gateway' } });
  const proxy = object('e/p', { status: ready() }, proxyLabels('ours'));
  test.each<Case>([
    ['a Ready controller', { [pods]: [controller(true)] }, 'pass', 'Ready'],
    [
      'in another namespace',
      { 'eg/pods': [controller(true)] },
      'pass',
      'in eg',
      { gateways: { envoyNamespace: 'eg' } },
    ],
    ['a controller that is down', { [pods]: [controller(false), proxy] }, 'fail', 'not Ready'],
    ['only a proxy', { [pods]: [proxy] }, 'fail', 'no controller'],
    ['an API error', { [pods]: 403 }, 'unknown', '403'],
  ])('%s', outcomeOf('envoy_gateway'));
});

describe('external_lb', () => {
  const service = (metadata: object, ingress: object[], type = 'LoadBalancer') =>
    object('edge/proxy', { spec: { type }, status: { loadBalancer: { ingress } } }, metadata);
  const address = [{ ip: '192.0.2.1' }];
  const [ours, theirs] = [proxyLabels('ours'), proxyLabels('theirs')];
  const merged = { labels: { 'gateway.envoyproxy.io/owning-gatewayclass': 'eg' } };
  const standard = { labels: { 'gateway.networking.k8s.io/gateway-name': 'ours' } };
  const having = (...services: object[]) => ({ ...OUR_GATEWAY, services });
  const charted = (chart: string, name: string) =>
    object('edge/r', { spec: { parentRefs: [{ name }] } }, { labels: { 'helm.sh/chart': chart } });
  const meshRoute = object('app/r', { spec: { parentRefs: [{ group: '', kind: 'Service', name: 'web' }] } });

  test.each<Case>([
    [
      "ours has an address, another team's has none",
      having(service(ours, address), service(theirs, [])),
      'pass',
      'edge/ours',
    ],
    [
      "ours has none, another team's has one",
      having(service(ours, []), service(theirs, address)),
      'fail',
      'no address',
    ],
    ['a host name', having(service(ours, [{ hostname: 'lb.example' }])), 'pass', 'edge/ours'],
    ['a NodePort', having(service(ours, [], 'NodePort')), 'pass', 'edge/ours'],
    ['merged Gateways', having(service(merged, address)), 'pass', 'edge/ours'],
    ['another implementation', having(service(standard, address)), 'pass', 'edge/ours'],
    ['no proxy', having(service(theirs, address)), 'fail', 'no proxy Service'],
    [
      'a configured Gateway that is missing',
      having(),
      'fail',
      'edge/gone does not exist',
      { gateways: { names: ['edge/gone'] } },
    ],
    [
      'routes known by their labels',
      { ...having(service(ours, address)), httproutes: [charted('routes-1.2', 'ours'), charted('shop-1.0', 'theirs')] },
      'pass',
      'edge/ours',
      { gateways: { routeLabels: { 'helm.sh/chart': 'routes-*' } } },
    ],
    [
      'no route to a Gateway, some address',
      { ...having(service(theirs, address)), httproutes: [meshRoute] },
      'pass',
      'no routes',
    ],
    [
      'no routes, and one of two pending',
      { services: [service(theirs, address), service(theirs, [])] },
      'warning',
      'no address to edge/proxy',
    ],
    ['no routes, no address', { services: [service(theirs, [])] }, 'fail', 'no LoadBalancer Service has an address'],
    ['unreadable routes', { ...having(service(theirs, address)), httproutes: 403 }, 'unknown', '403'],
  ])('%s', outcomeOf('external_lb', { namespaces: ['app'] }));
});
