import { expect } from 'vitest';
import { parseConfig } from '../../config/load.js';
import type { KubeObject } from '../../core/kubernetes.js';
import { selects } from '../../core/selector.js';
import type { CheckName } from '../../core/validation.js';
import type { Kube } from '../../platform/kube/api.js';
import { KubeError } from '../../platform/kube/errors.js';
import type { Request } from '../../validator/check.js';
import { validate } from '../../validator/validate.js';

/** What the API server answers, by the end of the path or for `*`. A number is an error status. */
export type Answers = Record<string, unknown>;

/** `warning` is a pass with one. The text is part of some finding. */
export type Expected = 'pass' | 'warning' | 'fail' | 'unknown' | 'not-applicable';
export type Case = [title: string, answers: Answers, result: Expected, text: string, settings?: object];

/** For states that real controllers would not leave alone. Lists are empty and objects missing, unless given. */
export function cannedKube(answers: Answers): Kube {
  const answer = async (path: string, otherwise?: unknown) => {
    const key = Object.keys(answers).find((end) => end === '*' || path.endsWith(`/${end}`));
    const found = key === undefined ? otherwise : answers[key];
    if (typeof found === 'number') throw new KubeError(`Kubernetes answered ${found} to GET ${path}`, found);
    return found;
  };
  return {
    server: 'https://canned.invalid',
    get: (path: string) => answer(path, 404),
    find: (path: string) => answer(path),
    stream: (path: string) => answer(path).then(() => ({ destroy() {} })),
    pages: async function* (path: string) {
      yield { items: await answer(path, []) };
    },
    list: async (path: string, { query }: { query?: Record<string, string> } = {}) =>
      ((await answer(path, [])) as KubeObject[]).filter(({ metadata }) =>
        selects(query?.labelSelector ?? '', metadata.labels),
      ),
  } as unknown as Kube;
}

export function permitRequestFor(answers: Answers, validation: object = {}): Request {
  const settings = parseConfig({ validation }).validation;
  return { kube: cannedKube(answers), settings, namespace: 'lazaret', signal: new AbortController().signal };
}

/** The body of a table test of one check. */
export function outcomeOf(check: CheckName, common: object = {}) {
  return async (...[, answers, result, text, settings]: Case) => {
    const [row] = (await validate(permitRequestFor(answers, { ...common, ...settings }), [check])).checks;
    const warned = row.result === 'pass' && row.findings.some(({ warning }) => warning);
    const messages = row.findings.map(({ message }) => message).join('\n');
    expect([warned ? 'warning' : row.result, messages]).toEqual([result, expect.stringContaining(text)]);
    expect(row.findings.filter((finding) => (finding.result !== 'pass' || finding.warning) && !finding.remedy)).toEqual(
      [],
    );
  };
}

export function object(fullName: string, rest: object = {}, metadata: object = {}) {
  const [name, namespace] = fullName.split('/').reverse();
  return { metadata: { name, namespace, uid: fullName, ...metadata }, spec: {}, ...rest };
}

export function ready(isReady = true, lastTransitionTime = '2020-01-01T00:00:00Z') {
  return { conditions: [{ type: 'Ready', status: isReady ? 'True' : 'False', lastTransitionTime }] };
}

export function served(...plurals: string[]) {
  return { resources: plurals.map((name) => ({ name })) };
}

const GATEWAY_API = 'gateway.networking.k8s.io';

export const GATEWAY_KINDS = {
  [GATEWAY_API]: {
    versions: ['v1', 'v1beta1', 'v1alpha2'].map((version) => ({ groupVersion: `${GATEWAY_API}/${version}` })),
  },
  [`${GATEWAY_API}/v1`]: served('gatewayclasses', 'gateways', 'httproutes', 'grpcroutes'),
  [`${GATEWAY_API}/v1beta1`]: served('referencegrants'),
  [`${GATEWAY_API}/v1alpha2`]: served('tcproutes', 'udproutes'),
};

/** A route in `app` that attaches to the Gateway `edge/ours`. */
export const OUR_GATEWAY = {
  ...GATEWAY_KINDS,
  httproutes: [object('app/api', { spec: { parentRefs: [{ namespace: 'edge', name: 'ours' }] } })],
  'edge/gateways/ours': { spec: { gatewayClassName: 'eg' } },
};

export function proxyLabels(gateway: string) {
  const owner = 'gateway.envoyproxy.io/owning-gateway';
  return { labels: { [`${owner}-name`]: gateway, [`${owner}-namespace`]: 'edge' } };
}
