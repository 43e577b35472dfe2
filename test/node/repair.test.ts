import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, expect, test, vi } from 'vitest';
import { parse } from 'yaml';
import { bootIdOf, isReady, type Pod, type Resource } from '../../core/kubernetes.js';
import { nodePath, podPath } from '../../platform/kube/paths.js';
import { packageRoot } from '../../tools/sandbox/servers/index.js';
import type { Config } from '../support/lazaret.js';
import type { Rig } from '../support/rig.js';
import type { Bmc } from './bmc.js';
import { PATIENCE, startRealCluster } from './cluster.js';
import { NODE, type Guest } from './guest.js';

const PLAIN = parse(readFileSync(join(packageRoot(), 'examples/plain.yaml'), 'utf8'));
const DEADLOCK = { type: 'KernelDeadlock', status: 'True' };
const JOB_STARTED = 'a repair Job has started';
const cleanups: (() => unknown)[] = [];
let rig: Rig, guest: Guest, bmc: Bmc;

beforeAll(async () => {
  ({ rig, guest, bmc } = await startRealCluster((cleanup) => cleanups.unshift(cleanup)));
});

afterAll(async () => {
  for (const cleanup of cleanups) await cleanup();
});

// The next case gets a node in service, however this one ended.
afterEach(async ({ task }) => {
  if (task.result?.state === 'fail') {
    console.error((await rig.cli('history', NODE)).stdout, guest.consoleLines().slice(-40).join('\n'));
  }
  await guest.resume();
  await reportDeadlock('False');
  await rig.cli('release', NODE, '--reason', 'the test is over');
  await vi.waitUntil(async () => (await status()).phase === 'healthy' && isReady(await node()), PATIENCE);
  await rig.serve.kill();
});

test("a faulty node is drained, rebooted once by the example's Job, and released", async () => {
  const conditions = PLAIN.conditions.map((condition: object) => ({ ...condition, for: '1s' }));
  await serve({ ...PLAIN, conditions, drain: { policies: [{ mode: 'Immediate' }] } });
  const pod = await runWorkload();
  // A budget stops an eviction, but not a deletion.
  const budget = await rig.addPdb({ namespace: 'work', labels: { app: 'workload' } });
  const before = await counts();

  await reportDeadlock('True');
  await expect.poll(status).toMatchObject({ phase: 'draining', waitingFor: expect.stringContaining(budget.name) });
  expect((await node()).spec.unschedulable).toBe(true);
  expect(await jobsAndPods()).toEqual([]);

  await rig.kube.remove(budget.path);
  await expect.poll(() => rig.pod(pod)).toBeUndefined();
  expect(guest.consoleLines()).toContainEqual(expect.stringContaining('] the workload got SIGTERM'));
  expect(await since(before)).toMatchObject({ boots: 0 });

  await expect.poll(bootId).not.toBe(before.bootId);
  await reportDeadlock('False');
  await expect.poll(status).toMatchObject({ phase: 'healthy', outcome: 'released' });
  expect((await node()).spec.unschedulable).toBeUndefined();
  // The reboot kills the Job's pod, and a Failed Job would set off the cluster's own alerts.
  await expect.poll(jobsAndPods).toEqual([]);
  expect(await since(before)).toMatchObject({ boots: 1, newBootId: true });
});

test('a hung node gets the power cycle, and never runs the Job that was withdrawn', async () => {
  // Unlike the example's, this Job would reboot again if it were started late.
  const reboot = { ...job('nsenter -t 1 -m -p -- systemctl reboot; sleep 600'), timeout: '30s' };
  await serve(ladderFor({ type: 'Ready', status: 'Unknown' }, { reboot, 'power-cycle': bmc.action }));
  const before = await counts();

  await guest.hang();
  await expect.poll(jobsAndPods).toContainEqual(expect.stringMatching(/^Pod .* Pending$/));
  await expect.poll(bootId).not.toBe(before.bootId);
  await expect.poll(status).toMatchObject({ phase: 'healthy', outcome: 'released' });

  // Only the kubelet can finish the pod's deletion, so by then it has made up its mind.
  await expect.poll(jobsAndPods).toEqual([]);
  expect(await since(before)).toEqual({ boots: 1, newBootId: true, jobStarts: 0, powerCycles: 1 });
  expect((await node()).spec.unschedulable).toBeUndefined();
});

test('a Job whose image cannot be pulled needs a person at once, and spends no attempt', async () => {
  // Nothing listens there, on the guest's own loopback.
  const reboot = job('true', '127.0.0.1:5000/reboot:1');
  await serve(ladderFor(DEADLOCK, { reboot, 'power-cycle': bmc.action }));
  const before = await counts();

  await reportDeadlock('True');
  await expect.poll(status).toMatchObject({ phase: 'needs-attention' });

  expect((await status()).waitingFor).toMatch(/(ErrImagePull|ImagePullBackOff).*127\.0\.0\.1:5000\/reboot:1/);
  expect(await since(before)).toEqual({ boots: 0, newBootId: false, jobStarts: 0, powerCycles: 0 });
});

test('a Job that exits 127 shows why, and earns no replacement', async () => {
  const reboot = job('echo asking for a reboot; rebot');
  await serve(ladderFor(DEADLOCK, { reboot, replace: {} }));
  const before = await counts();

  await reportDeadlock('True');
  await expect.poll(status).toMatchObject({ phase: 'needs-attention' });

  const { stdout: history } = await rig.cli('history', NODE);
  // The log has the two streams in either order.
  expect(history).toMatch(/exit code 127(?=.*asking for a reboot).*rebot: not found/);
  expect(rig.repairs(NODE)).toEqual([]);
  expect(await since(before)).toMatchObject({ boots: 0, newBootId: false, jobStarts: 1 });
});

const node = () => rig.node(NODE);
const status = () => rig.status(NODE);
const bootId = async () => bootIdOf(await node());

async function serve(config: Config) {
  await rig.rewriteConfig(config);
  await rig.startServe();
}

/** The example, but with one condition that gets these actions in turn. Earlier cases' attempts do not count. */
function ladderFor(condition: object, actions: Record<string, object>): Config {
  return {
    ...PLAIN,
    conditions: [{ ...condition, for: '1s', action: 'RESTART_VM' }],
    remediation: { actions, ladders: { RESTART_VM: Object.keys(actions) }, attemptWindow: '1s', backoff: '1s' },
  };
}

/** The example's reboot with another script, which first announces itself on the serial console. */
function job(script: string, image?: string) {
  const action = structuredClone(PLAIN.remediation.actions.reboot);
  const [container] = action.template.spec.template.spec.containers;
  container.command = ['sh', '-ec', `echo ${JOB_STARTED} >/dev/kmsg; ${script}`];
  container.image = image ?? container.image;
  return action;
}

/** As node-problem-detector would. */
function reportDeadlock(status: 'True' | 'False') {
  const conditions = [{ ...DEADLOCK, status, reason: 'Test', lastTransitionTime: new Date().toISOString() }];
  return rig.kube.patchByKey(`${nodePath(NODE)}/status`, { status: { conditions } });
}

async function runWorkload() {
  const script = 'trap "echo the workload got SIGTERM >/dev/kmsg; exit" TERM; sleep 86400 & wait';
  const container = { name: 'main', image: 'busybox:1.37', command: ['sh', '-c', script] };
  await rig.kube.createOnce('/api/v1/namespaces', { metadata: { name: 'work' } });
  const manifest = {
    metadata: { name: 'workload', labels: { app: 'workload' } },
    spec: { containers: [{ ...container, securityContext: { privileged: true } }] },
  };
  // It is refused until the namespace has its service account.
  const pod = await vi.waitFor(() => rig.kube.create<Pod>(podPath('work'), manifest), PATIENCE);
  await expect.poll(() => rig.pod(pod)).toMatchObject({ status: { phase: 'Running' } });
  return pod;
}

/** The Jobs and pods in Lazaret's namespace. */
async function jobsAndPods() {
  const jobs = await rig.kube.list<Resource>('/apis/batch/v1/namespaces/default/jobs');
  const pods = await rig.kube.list<Pod>(podPath('default'));
  return [
    ...jobs.map(({ metadata }) => `Job ${metadata.name}`),
    ...pods.map(({ metadata, status }) => `Pod ${metadata.name} ${status?.phase}`),
  ];
}

async function counts() {
  const jobStarts = guest.consoleLines().filter((line) => line.includes(`] ${JOB_STARTED}`)).length;
  return { boots: guest.boots(), bootId: await bootId(), jobStarts, powerCycles: bmc.powerCycles() };
}

async function since(before: Awaited<ReturnType<typeof counts>>) {
  const now = await counts();
  return {
    boots: now.boots - before.boots,
    newBootId: now.bootId !== before.bootId,
    jobStarts: now.jobStarts - before.jobStarts,
    powerCycles: now.powerCycles - before.powerCycles,
  };
}
