import { afterAll, expect, test } from 'vitest';
import { REQUEST_LABEL } from '../../activities/providers/objects.js';
import { RequestWatch } from '../../activities/request-watch.js';
import { openKube } from '../../platform/kube/kubeconfig.js';
import { pathOf } from '../../platform/kube/paths.js';
import { laneServers } from '../support/lanes.js';
import { until } from '../support/until.js';
import { uniqueName } from '../support/workloads.js';

const HOME = { apiVersion: 'v1', plural: 'configmaps', namespace: 'default' };
const NEVER = new AbortController().signal;
const HOUR = 3_600_000;
const kube = openKube(laneServers().kubeconfig);
const watch = new RequestWatch(kube);
afterAll(() => kube.close());

async function follow(onTestFinished, labels = { [REQUEST_LABEL]: 'any' }) {
  const name = uniqueName('request');
  await kube.create(pathOf(HOME), { metadata: { name, labels } });
  const lookout = watch.lookOut(HOME, name);
  onTestFinished(() => lookout.close());
  return { path: pathOf(HOME, name), lookout };
}

test('a change of a request, or its deletion, ends the sleep of its lookout alone', async ({ onTestFinished }) => {
  const [ours, other] = [await follow(onTestFinished), await follow(onTestFinished)];
  for (const { lookout } of [ours, other]) await until('the watch to have the request', () => lookout.sawNothing());

  await Promise.all([ours.lookout.sleep(HOUR, NEVER), kube.patch(ours.path, { data: { state: 'done' } })]);
  expect([ours.lookout.sawNothing(), ours.lookout.sawNothing()]).toEqual([false, true]);
  await Promise.all([ours.lookout.sleep(HOUR, NEVER), kube.remove(ours.path)]);
  expect([ours.lookout.sawNothing(), ours.lookout.sawNothing()]).toEqual([false, false]);
  expect(other.lookout.sawNothing()).toBe(true);
});

test('a request that the watch cannot see has to be polled', async ({ onTestFinished }) => {
  const [unlabelled, seen] = [await follow(onTestFinished, {}), await follow(onTestFinished)];
  await until('the watch to work', () => seen.lookout.sawNothing());
  expect([unlabelled.lookout.sawNothing(), unlabelled.lookout.sawNothing()]).toEqual([false, false]);

  const sleeping = unlabelled.lookout.sleep(HOUR, AbortSignal.abort(new Error('cancelled')));
  await expect(sleeping).rejects.toThrow('cancelled');
});
