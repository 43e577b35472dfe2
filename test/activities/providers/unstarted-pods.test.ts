import { expect, test } from 'vitest';
import { providerFor } from '../../../activities/providers/index.js';
import { ANY_JOB, Story } from '../../core/repair/story.js';
import { entities, policyOf } from '../../core/support.js';

const UNPULLED = { containerStatuses: [{ state: { waiting: { reason: 'ImagePullBackOff' } } }] };
const STALL = { lasting: true, why: 'its pod cannot start: ImagePullBackOff' };

const failedJob = (reason: string) => ({
  metadata: {},
  status: { conditions: [{ type: 'Failed', status: 'True', reason, lastTransitionTime: '2020-01-01T00:00:00Z' }] },
});

/** What the provider makes of the story's request, if its object and its pods are these. */
function observe({ request, node }: Story, object: object | undefined, pods: object[]) {
  const kube = {
    server: 'unstarted-pods',
    get: async () => ({ resources: [{ name: 'gpuresets', kind: 'GPUReset', namespaced: false }] }),
    find: async (path: string) => (path.includes(request.name) ? object : path.includes('/nodes/') ? node : kube.get()),
    list: async () => pods,
  };
  return providerFor(request).observe(request, { kube });
}

test('a verification whose init container fails has not run', async () => {
  const story = new Story(policyOf({ recovery: { verify: ANY_JOB } })).fault().carryOut().clear().intend();
  const status = { phase: 'Failed', initContainerStatuses: [{ state: { terminated: { exitCode: 6 } } }] };
  expect(await observe(story, failedJob('BackoffLimitExceeded'), [{ status }])).toMatchObject({ state: 'refused' });
});

test('a Job that its own deadline ends before its pod could start keeps its cause, and is no attempt', async () => {
  const policy = policyOf({ remediation: { actions: { reboot: { ...ANY_JOB, effect: 'reboot' } } } });
  const story = new Story(policy).fault().intend().hear('not-begun', STALL);
  expect(await observe(story, failedJob('DeadlineExceeded'), [])).toEqual({ state: 'refused', why: STALL.why });
});

test('a GPU reset whose pod cannot pull its image has not begun, while it waits, ends or is deleted', async () => {
  const fault = { recommendedAction: 'COMPONENT_RESET', entitiesImpacted: entities('GPU_UUID:GPU-0') } as const;
  const story = new Story(policyOf({ remediation: { ladders: { COMPONENT_RESET: ['gpu-reset'] } } }))
    .fault(fault)
    .intend();
  const { name } = story.request;
  const pods = [{ metadata: { labels: { 'job-name': `${name}-reset-job` } }, spec: {}, status: UNPULLED }];
  const conditions = [
    { type: 'ResetJobCreated', status: 'True' },
    { type: 'ResetJobCompleted', status: 'False' },
  ];
  const reset = (status: object) => ({
    metadata: { name },
    spec: { nodeName: 'n1' },
    status: { conditions, ...status },
  });

  expect(await observe(story, reset({ phase: 'InProgress' }), pods)).toMatchObject({ state: 'not-begun', ...STALL });
  story.hear('not-begun', STALL);
  expect(await observe(story, reset({ phase: 'Failed', completionTime: 'now' }), [])).toMatchObject({
    state: 'refused',
  });
  expect(await observe(story, undefined, pods)).toMatchObject({ state: 'not-begun' });
});
