import { afterAll, beforeAll, describe, test } from 'vitest';
import { conditionOf, type Pod } from '../../core/kubernetes.js';
import { nodePath, pathOf, podPath } from '../../platform/kube/paths.js';
import { removePod } from '../../platform/kube/pods.js';
import { gpuUuid } from '../../tools/sandbox/cluster/devices.js';
import { gpuFault, healthyFor } from '../../tools/sandbox/cluster/index.js';
import {
  eventsAbout,
  isUntouched,
  ledgerIn,
  repairKinds,
  requestsIn,
  resetFault,
  UNLIMITED,
} from '../support/repairs.js';
import { startRig, type Rig } from '../support/rig.js';
import { failingActivity } from '../support/temporal.js';
import { until } from '../support/until.js';
import { uniqueName, type PodOptions } from '../support/workloads.js';

const DELETE_AFTER_MS = 2000;
const CONFIG = {
  ...UNLIMITED,
  drain: {
    policies: [
      { podSelector: 'drain=wait-briefly', mode: 'AllowCompletion', timeout: '1s' },
      { podSelector: 'drain=evict-briefly', mode: 'Immediate', timeout: '1s' },
      { podSelector: 'drain=delete', mode: 'DeleteAfterTimeout', timeout: `${DELETE_AFTER_MS}ms` },
    ],
  },
  remediation: { ladders: { COMPONENT_RESET: ['gpu-reset'] } },
};
const WEEK_SECONDS = 7 * 24 * 3600;
const SERVER = { ownerKind: 'ReplicaSet' };
const JOB = { ownerKind: 'Job' };
const STUCK: PodOptions = { ...SERVER, knobs: { 'terminate-ms': 'never' }, terminationGracePeriodSeconds: 1 };

let rig: Rig;
beforeAll(async () => void (rig = await startRig(CONFIG, { proxy: true })));
afterAll(() => rig.close());

const evictionOf = ({ metadata }: Pod) => new RegExp(`/pods/${metadata.name}/eviction$`);
const evictions = (pod: Pod) => rig.proxy.callsTo('POST', evictionOf(pod));
const deletions = (pod: Pod) => rig.proxy.callsTo('DELETE', new RegExp(`/pods/${pod.metadata.name}$`));

/** A new node, and its pods in the order given. */
async function nodeWith<const Options extends PodOptions[]>(...options: Options) {
  const node = uniqueName('node');
  await rig.addNode(node);
  const pods = [];
  for (const each of options) pods.push(await rig.addPod(node, each));
  return [node, ...pods] as [string, ...{ [Index in keyof Options]: Pod }];
}

async function protect(...pods: Pod[]) {
  const labels = { budget: uniqueName('app') };
  for (const { metadata } of pods)
    await rig.kube.patch(podPath(metadata.namespace, metadata.name), { metadata: { labels } });
  return { labels, ...(await rig.addPdb({ labels })) };
}

const volume = (handle: string) => `kubernetes.io/csi/disk.example.com^${handle}`;

function attach(node: string, ...handles: string[]) {
  const volumesInUse = handles.map(volume);
  const volumesAttached = volumesInUse.map((name) => ({ name, devicePath: '' }));
  return rig.kube.patch(`${nodePath(node)}/status`, { status: { volumesInUse, volumesAttached } });
}

describe.concurrent('a drain', () => {
  test('runs the three modes side by side, and the repair waits for the last pod', async ({ expect }) => {
    const [node, evicted, waited, deleted] = await nodeWith(SERVER, JOB, { labels: { drain: 'delete' } });
    await rig.send(gpuFault(node));

    await rig.reaches(node, 'draining', `1 pod: default/${waited.metadata.name} may run to its end`);
    const { startedAt } = (await ledgerIn(rig, node))!.episode!.drain!;
    expect(evictions(evicted)[0]?.body).toMatchObject({
      deleteOptions: { preconditions: { uid: evicted.metadata.uid } },
    });
    expect(deletions(deleted)[0]?.body).toEqual({ preconditions: { uid: deleted.metadata.uid } });
    expect(deletions(deleted)[0]?.at).toBeGreaterThanOrEqual(startedAt + DELETE_AFTER_MS);
    expect(await isUntouched(rig, waited)).toBe(true);
    expect(await requestsIn(rig, node)).toEqual([]);

    await rig.setPodKnobs(waited, { 'run-for': 0 });
    expect(await rig.outcome(node)).toBe('released');
    expect([...evictions(waited), ...deletions(waited), ...evictions(deleted)]).toEqual([]);
  });

  test('leaves mirror, DaemonSet and system pods, and by default evicts a pod with an emptyDir', async ({ expect }) => {
    const [node, scratch, ...left] = await nodeWith(
      { ...SERVER, emptyDir: true, namespace: 'never-listed' },
      { annotations: { 'kubernetes.io/config.mirror': 'x' } },
      { ownerKind: 'DaemonSet', emptyDir: true },
      { ...SERVER, namespace: 'kube-system' },
    );
    await rig.send(gpuFault(node));

    expect(await rig.outcome(node)).toBe('released');
    expect(await rig.pod(scratch)).toBeUndefined();
    for (const pod of left) expect(await isUntouched(rig, pod)).toBe(true);
  });

  test('names a refused pod and its budget, evicts the others once, and goes on when overdue', async ({ expect }) => {
    const [node, broken, slow] = await nodeWith(
      { labels: { drain: 'evict-briefly' }, knobs: { ready: false } },
      { ...SERVER, knobs: { 'terminate-ms': 'never' }, terminationGracePeriodSeconds: 600 },
    );
    const budget = await protect(broken);
    await rig.send(gpuFault(node));

    const status = await rig.reaches(node, 'needs-attention', `${slow.metadata.name} is terminating`);
    expect(status.waitingFor).toMatch(new RegExp(`${broken.metadata.name} is protected by .*${budget.name}`));
    expect(status.remedy).toContain(`lazaret drain ${node} --force`);
    await until('more refusals', () => evictions(broken).length >= 4);
    expect(evictions(slow)).toHaveLength(1);

    await rig.kube.remove(budget.path);
    await rig.setPodKnobs(slow, { 'terminate-ms': 0 });
    expect(await rig.outcome(node)).toBe('released');
    expect(deletions(broken)).toEqual([]);
  });

  test('says so when two budgets select a pod', async ({ expect }) => {
    const [node, pod] = await nodeWith(SERVER);
    await rig.addPdb({ labels: (await protect(pod)).labels });
    await rig.send(gpuFault(node));

    await rig.reaches(node, 'draining', 'more than one PodDisruptionBudget selects it');
    expect(await isUntouched(rig, pod)).toBe(true);
  });

  test('records one Event with a sorted list, however often the pods are tried', async ({ expect }) => {
    const [node, ...pods] = await nodeWith(
      ...['c', 'a', 'b'].map((letter) => ({ ...SERVER, name: `blocked-${letter}` })),
    );
    await protect(...pods);
    await rig.send(gpuFault(node));
    await rig.reaches(node, 'draining', '3 pods');

    await until('five tries', () => evictions(pods[0]!).length >= 5);
    const listing = async () =>
      (await eventsAbout(rig, node, 'LazaretDraining')).filter(({ message }) => message.includes('blocked-'));
    await expect.poll(listing).toHaveLength(1);
    expect((await listing())[0]?.message).toMatch(/blocked-a .*blocked-b .*blocked-c /);
  });

  test('outlasts throttling and server errors, and spares a successor of the same name', async ({ expect }) => {
    const [node, throttled, failing, replaced] = await nodeWith(SERVER, SERVER, SERVER);
    let successor: Pod | undefined;
    rig.proxy.addRule({ path: evictionOf(throttled), status: 429, times: 2 });
    rig.proxy.addRule({ path: evictionOf(failing), status: 500, times: 1 });
    rig.proxy.addRule({
      path: evictionOf(replaced),
      times: 1,
      async before() {
        await rig.kube.remove(podPath('default', replaced.metadata.name), { gracePeriodSeconds: 0 });
        successor = await rig.addPod(node, { ...JOB, name: replaced.metadata.name });
      },
    });
    await rig.send(gpuFault(node));

    await rig.reaches(node, 'draining', `1 pod: default/${replaced.metadata.name} may run to its end`);
    expect(evictions(replaced)[0]?.status).toBe(409);
    expect(await isUntouched(rig, successor!)).toBe(true);
  });

  test('waits for a pod whose namespace is being deleted', async ({ expect }) => {
    const namespace = uniqueName('leaving');
    const [node, pod] = await nodeWith({ ...SERVER, namespace, knobs: { 'terminate-ms': 'never' } });
    const refusesNewObjects = () =>
      rig.kube.create(`/api/v1/namespaces/${namespace}/configmaps`, { metadata: { generateName: 'x' } }).then(
        () => false,
        () => true,
      );
    rig.proxy.addRule({
      path: evictionOf(pod),
      times: 1,
      async before() {
        await rig.kube.remove(`/api/v1/namespaces/${namespace}`);
        await until('the namespace to close', refusesNewObjects);
      },
    });
    await rig.send(gpuFault(node));

    await until('a refusal', () => evictions(pod)[0]?.status === 403);
    await rig.reaches(node, 'draining', pod.metadata.name);
    expect((await ledgerIn(rig, node))?.problem).toBeUndefined();
    await rig.kube.remove(podPath(namespace, pod.metadata.name), { gracePeriodSeconds: 0 });
    expect(await rig.outcome(node)).toBe('released');
  });

  test('shows a missing permission as an error, and never counts the pod as gone', async ({ expect }) => {
    const [node, pod] = await nodeWith(SERVER);
    const forbidden = rig.proxy.addRule({ path: evictionOf(pod), status: 403 });
    await rig.send(gpuFault(node));

    await rig.reaches(node, 'needs-attention', 'Kubernetes answered 403');
    // The first failure is followed by a second try at once, which could end the episode ahead of the retry.
    await failingActivity(rig.temporal, node, 'startDrain');
    expect(await requestsIn(rig, node)).toEqual([]);
    forbidden.remove();
    await rig.json('retry', node);
    expect(await rig.outcome(node)).toBe('released');
  });

  test('gives up evicting pods that keep coming back, and says why', async ({ expect }) => {
    const comeback = () => ({ ...SERVER, name: uniqueName('comeback'), tolerations: [{ operator: 'Exists' }] });
    const [node] = await nodeWith(comeback());
    // An eviction that times out is asked for again.
    const evicted = new Set<string>();
    rig.proxy.addRule({
      path: /comeback-\w+\/eviction$/,
      before: ({ path }) => !evicted.has(path) && evicted.add(path) && rig.addPod(node, comeback()),
    });
    await rig.send(gpuFault(node));

    await rig.reaches(node, 'needs-attention', 'such pods keep coming back');
    expect(evicted.size).toBe(11);
    expect(await requestsIn(rig, node)).toEqual([]);
  });

  test('flags a long wait, and drain --force ends it past policies, budgets and a stuck pod', async ({ expect }) => {
    const [node, endless, guarded, stuck] = await nodeWith({ labels: { drain: 'wait-briefly' } }, SERVER, STUCK);
    await protect(guarded);
    const force = () => rig.cli('drain', node, '--force', '--reason', 'it has a checkpoint');
    expect(await force()).toMatchObject({ code: 1, stderr: expect.stringContaining('is not being drained') });
    await rig.send(gpuFault(node));
    await rig.reaches(node, 'needs-attention', `${stuck.metadata.name} is stuck terminating`);
    expect([endless, guarded, stuck].flatMap(deletions)).toEqual([]);

    expect((await force()).code).toBe(0);
    expect(await rig.outcome(node)).toBe('released');
    expect(await rig.pods(node)).toEqual([]);
    expect(deletions(endless)[0]?.body).not.toHaveProperty('gracePeriodSeconds');
    expect(deletions(stuck)[0]?.body).toHaveProperty('gracePeriodSeconds', 0);
  });

  test("evicts an operator's pod, and says of a bare one that it will not end", async ({ expect }) => {
    const [node, owned, bare] = await nodeWith({ ownerKind: 'Postgres' }, { restartPolicy: 'Always' });
    await rig.send(gpuFault(node));

    await rig.reaches(node, 'draining', `1 pod: default/${bare.metadata.name} will not end by itself`);
    expect(await rig.pod(owned)).toBeUndefined();
  });

  test('marks the pods that it deletes as disrupted, and cuts a long grace period', async ({ expect }) => {
    const slow = { ...STUCK, labels: { drain: 'delete' }, terminationGracePeriodSeconds: WEEK_SECONDS };
    const [node, ...pods] = await nodeWith(slow, slow);
    await rig.kube.remove(podPath('default', pods[1].metadata.name));
    await rig.send(gpuFault(node));

    for (const pod of pods) {
      const cut = await until('a shorter grace period', async () => {
        const now = await rig.pod(pod);
        return now?.metadata.deletionGracePeriodSeconds === 30 && now;
      });
      expect(conditionOf(cut, 'DisruptionTarget')).toMatchObject({ status: 'True', reason: 'DeletionByLazaret' });
      expect(conditionOf(cut, 'Ready')).toBeDefined();
    }
    expect(await requestsIn(rig, node)).toEqual([]);
  });

  test('neither marks nor deletes a successor of the same name', async ({ expect }) => {
    const [, successor] = await nodeWith(JOB);
    const predecessor = { ...successor, metadata: { ...successor.metadata, uid: 'gone' } };

    expect(await removePod(rig.kube, predecessor, 'delete', new AbortController().signal)).toBeUndefined();
    expect(conditionOf((await rig.pod(successor))!, 'DisruptionTarget')).toBeUndefined();
    expect(await isUntouched(rig, successor)).toBe(true);
  });

  test('deletes no pod that it may not mark, and names the permission', async ({ expect }) => {
    const [node, pod] = await nodeWith({ labels: { drain: 'delete' } });
    rig.proxy.addRule({ path: new RegExp(`/pods/${pod.metadata.name}/status$`), status: 403 });
    await rig.send(gpuFault(node));

    await rig.reaches(node, 'needs-attention', 'grant patch on pods/status');
    expect(deletions(pod)).toEqual([]);
  });

  test('waits as long as Retry-After asks', async ({ expect }) => {
    const [node, pod] = await nodeWith(SERVER);
    rig.proxy.addRule({ path: evictionOf(pod), status: 429, headers: { 'Retry-After': '2' }, times: 1 });
    await rig.send(gpuFault(node));

    expect(await rig.outcome(node)).toBe('released');
    const [first, second] = evictions(pod);
    expect(second!.at - first!.at).toBeGreaterThanOrEqual(2000);
  });

  test('waits for the volume of a pod that has gone, and not for that of one that stays', async ({ expect }) => {
    const claim = uniqueName('claim');
    const spec = { accessModes: ['ReadWriteOnce'] };
    await rig.kube.create(pathOf({ apiVersion: 'v1', plural: 'persistentvolumes' }), {
      metadata: { name: claim },
      spec: { ...spec, capacity: { storage: '1Gi' }, csi: { driver: 'disk.example.com', volumeHandle: 'kept' } },
    });
    await rig.kube.create(pathOf({ apiVersion: 'v1', plural: 'persistentvolumeclaims', namespace: 'default' }), {
      metadata: { name: claim },
      spec: { ...spec, resources: { requests: { storage: '1Gi' } }, volumeName: claim },
    });
    const [node] = await nodeWith(SERVER, { ownerKind: 'DaemonSet', claim });
    await attach(node, 'kept', 'left');
    await rig.send(gpuFault(node));

    await rig.reaches(node, 'draining', `1 volume: ${volume('left')} has until`);
    expect(await requestsIn(rig, node)).toEqual([]);
    await attach(node, 'kept');
    expect(await rig.outcome(node)).toBe('released');
  });

  test('sees a volume at the last check before the repair, and says if it cannot tell whose it is', async ({
    expect,
  }) => {
    const claim = uniqueName('claim');
    const [node] = await nodeWith({ ownerKind: 'DaemonSet', claim });
    rig.proxy.addRule({ path: new RegExp(`/persistentvolumeclaims/${claim}$`), status: 403 });
    rig.proxy.addRule({
      path: /\/pods$/,
      when: ({ query }) => query.get('fieldSelector') === `spec.nodeName=${node}`,
      async before() {
        if ((await ledgerIn(rig, node))?.episode?.drain?.report) await attach(node, 'late');
      },
    });
    await rig.send(gpuFault(node));

    const { waitingFor } = await rig.reaches(node, 'draining', `1 volume: ${volume('late')}`);
    expect(waitingFor).toContain('may not get persistentvolumeclaims');
    expect(await requestsIn(rig, node)).toEqual([]);
  });

  test('stops when the node recovers', async ({ expect }) => {
    const [node, pod] = await nodeWith(SERVER);
    await protect(pod);
    const fault = gpuFault(node);
    await rig.send(fault);
    await rig.reaches(node, 'draining', 'PodDisruptionBudget');

    await rig.send(healthyFor(fault));
    expect(await rig.outcome(node)).toBe('released');
    expect(await isUntouched(rig, pod)).toBe(true);
    expect(await requestsIn(rig, node)).toEqual([]);
  });

  test("follows an event's override: force evicts a job, and skip leaves it", async ({ expect }) => {
    const [[forced, evicted], [skipped, spared]] = await Promise.all([nodeWith(JOB), nodeWith(SERVER)]);
    await rig.send(
      gpuFault(forced, { drainOverrides: { force: true } }),
      gpuFault(skipped, { drainOverrides: { skip: true } }),
    );

    expect([await rig.outcome(forced), await rig.outcome(skipped)]).toEqual(['released', 'released']);
    expect(evictions(evicted)).toHaveLength(1);
    expect(await isUntouched(rig, spared)).toBe(true);
    expect(repairKinds(rig, skipped)).toEqual(['RebootNode']);
  });
});

describe.concurrent('on an unreachable node, a drain', () => {
  test('flags a pod behind a budget, and does not wait for one past its deadline', async ({ expect }) => {
    const [node, guarded, stuck] = await nodeWith({ labels: { drain: 'evict-briefly' } }, STUCK);
    await protect(guarded);
    await rig.setCondition(node, 'Ready', 'Unknown');
    await rig.send(gpuFault(node));

    await rig.reaches(node, 'needs-attention', `1 pod: default/${guarded.metadata.name} is protected`);
    expect(await rig.pod(stuck)).toBeDefined();
    expect(await requestsIn(rig, node)).toEqual([]);
  });

  test('goes on to the reboot if a policy deletes, and leaves the remains to Kubernetes', async ({ expect }) => {
    const [node, guarded] = await nodeWith({
      ...STUCK,
      labels: { drain: 'delete' },
      terminationGracePeriodSeconds: WEEK_SECONDS,
    });
    await protect(guarded);
    await rig.setCondition(node, 'Ready', 'Unknown');
    await rig.send(gpuFault(node));

    expect(await rig.outcome(node)).toBe('released');
    expect(repairKinds(rig, node)).toEqual(['RebootNode']);
    expect(deletions(guarded).map(({ body }) => body)).toEqual([
      { preconditions: { uid: guarded.metadata.uid }, gracePeriodSeconds: 30 },
    ]);
  });
});

describe.concurrent('for a GPU reset, a drain', () => {
  test('removes only the pod that holds the GPU, and waits until it is truly gone', async ({ expect }) => {
    const [node, holder, ...others] = await nodeWith({ ...STUCK, gpus: 1 }, { ...SERVER, gpus: 1 }, SERVER);
    await rig.setCondition(node, 'Ready', 'Unknown');
    await rig.send(resetFault(node));

    await rig.reaches(node, 'draining', `1 pod: default/${holder.metadata.name} is stuck terminating`);
    expect(await requestsIn(rig, node)).toEqual([]);
    await rig.setCondition(node, 'Ready', true);
    await rig.setPodKnobs(holder, { 'terminate-ms': 0 });

    expect(await rig.outcome(node)).toBe('released');
    expect(rig.repairs(node)).toMatchObject([{ kind: 'GPUReset', spec: { selector: { uuids: [gpuUuid(node, 0)] } } }]);
    for (const pod of others) expect(await isUntouched(rig, pod)).toBe(true);
  });

  test('takes the whole node if a pod does not say which GPUs it holds', async ({ expect }) => {
    const [node] = await nodeWith({ ...SERVER, gpus: 1, knobs: { devices: false } }, SERVER);
    await rig.send(resetFault(node, 5));

    expect(await rig.outcome(node)).toBe('released');
    expect((await rig.pods(node)).filter(({ metadata }) => metadata.namespace === 'default')).toEqual([]);
  });
});
