import { expect, test } from 'vitest';
import { renderChart } from '../support/chart.js';
import { ANY_JOB } from '../core/repair/story.js';

const JANITOR = ['gpuresets', 'rebootnodes', 'terminatenodes'].map((plural) => `${plural}.janitor.dgxc.nvidia.com`);
const ALWAYS = ['configmaps', 'events', 'tokenreviews.authentication.k8s.io'];
const EVICTION = 'pods/eviction';

const resource = (apiVersion: string, kind: string) => ({
  template: { apiVersion, kind },
  success: [{ phase: 'Done' }],
});
const withActions = (actions: object) => ({ config: { remediation: { actions } } });

async function mayCreate(values: object) {
  const roles = (await renderChart('lazaret', 'ops', values)).filter(
    ({ metadata }) => metadata.name === 'lazaret-worker',
  );
  return roles
    .flatMap(({ rules = [] }) => rules.filter(({ verbs }) => verbs.includes('create')))
    .flatMap(({ apiGroups: [group], resources }) => resources.map((plural) => (group ? `${plural}.${group}` : plural)))
    .filter((name) => !ALWAYS.includes(name));
}

test.for([
  ['the defaults', {}, [EVICTION, ...JANITOR]],
  ['a built-in action with another timeout', withActions({ reboot: { timeout: '5m' } }), [EVICTION, ...JANITOR]],
  ['a Job in place of the reboot', withActions({ reboot: ANY_JOB }), [EVICTION, JANITOR[0], JANITOR[2], 'jobs.batch']],
  [
    'kinds of your own',
    withActions({
      a: resource('a.example/v1', 'Remedy'),
      b: resource('a.example/v1', 'Reflash'),
      c: resource('a.example/v1', 'Relay'),
    }),
    [EVICTION, ...JANITOR, 'remedies.a.example', 'reflashes.a.example', 'relays.a.example'],
  ],
  [
    "Kubernetes' own kinds",
    withActions({
      a: resource('v1', 'Pod'),
      b: resource('apps/v1', 'DaemonSet'),
      c: resource('rbac.authorization.k8s.io/v1', 'Role'),
    }),
    [EVICTION, ...JANITOR],
  ],
  [
    'an external drain alone',
    { config: { remediation: { enabled: 'no' }, drain: { external: resource('slurm.example/v1', 'Drain') } } },
    [EVICTION, 'drains.slurm.example'],
  ],
  ['quarantine alone', { config: { remediation: { enabled: false }, drain: { enabled: false } } }, []],
  [
    'rights that are written out',
    {
      ...withActions({ script: ANY_JOB }),
      rbac: { jobs: false, resources: [{ apiGroup: 'a.example', resources: ['mice'] }] },
    },
    [EVICTION, 'mice.a.example'],
  ],
] as const)('with %s, the workers may create just what that takes', async ([, values, expected]) => {
  expect((await mayCreate(values)).sort()).toEqual([...expected].sort());
});
