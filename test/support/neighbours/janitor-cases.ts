import { describe, test, type TestContext } from 'vitest';
import { bootIdOf, conditionOf, gpusOf, type Resource } from '../../../core/kubernetes.js';
import { pathOf } from '../../../platform/kube/paths.js';
import type { Finding } from '../../../tools/doctor/index.js';
import { gpuUuid, KINDS } from '../../../tools/sandbox/cluster/index.js';
import { condition } from '../../../tools/sandbox/cluster/status.js';
import { faultFor, isUntouched, repairKinds, requestLines, requestsIn, resetFault } from '../repairs.js';
import type { Rig } from '../rig.js';
import { until } from '../until.js';
import { uniqueName } from '../workloads.js';
import { clear, faultyNode, isCordoned, newNode, outlastTimeout, uncordon, waitsFor } from './setting.js';

export type JanitorMode = 'working' | 'manual' | 'down' | 'disabled';

export interface Janitor {
  /** The real one has one mode for all nodes, so the cases that change it take turns. */
  hasModePerNode: boolean;
  setMode: (mode: JanitorMode, node: string) => Promise<unknown>;
}

const SERVER = { ownerKind: 'ReplicaSet' };
const RESET_JOBS = { apiVersion: 'batch/v1', plural: 'jobs', namespace: 'nvsentinel' };

/** Needs `JANITOR_ACTIONS` in the config. */
export function janitorCases(getRig: () => Rig, janitor: Janitor) {
  const it = test.extend<{ rig: Rig }>({ rig: ({ task: _ }, use) => use(getRig()) });

  describe.concurrent('the janitor', () => {
    it('reboots a drained node once, and the node is released', async ({ rig, expect }) => {
      const node = await newNode(rig);
      const [pod, before] = [await rig.addPod(node, SERVER), await rig.node(node)];
      await rig.send(faultFor(node, 'reboot'));
      expect(await rig.outcome(node)).toBe('released');
      expect(await requestLines(rig, node)).toEqual(['reboot succeeded']);
      expect(repairKinds(rig, node)).toEqual(['RebootNode']);
      expect(bootIdOf(await rig.node(node))).not.toBe(bootIdOf(before));
      expect(await rig.pod(pod)).toBeUndefined();
    });

    it('resets one GPU beside the pods of the others', async ({ rig, expect }) => {
      const node = await newNode(rig);
      const [hit, spared] = [
        await rig.addPod(node, { ...SERVER, gpus: 1 }),
        await rig.addPod(node, { ...SERVER, gpus: 1 }),
      ];
      await rig.send(resetFault(node, 0));
      expect(await rig.outcome(node)).toBe('released');
      expect(await requestLines(rig, node)).toEqual(['gpu-reset succeeded']);
      expect(rig.repairs(node)).toMatchObject([{ spec: { selector: { uuids: [gpuUuid(node, 0)] } } }]);
      expect([await isUntouched(rig, hit), await isUntouched(rig, spared)]).toEqual([false, true]);
      expect(gpusOf(await rig.node(node))).toBe(8);
    });

    it('terminates a machine whose fault is reported again after its reboot', async ({ rig, expect }) => {
      const { node } = await faultyNode(rig, 'reboot', { 'after-repair': 'silent' });
      await rig.reaches(node, 'awaiting-healthy');
      await rig.send(faultFor(node, 'reboot'));
      expect(await rig.outcome(node)).toBe('node-gone');
      expect(await requestLines(rig, node)).toEqual(['reboot succeeded', 'replace succeeded']);
      expect(rig.cloud.accepted(node)).toContain('terminate');
    });

    describe('and a GPU reset', () => {
      it('that cannot name the GPU is skipped for a reboot', async ({ rig, expect }) => {
        const node = await newNode(rig);
        await rig.send(resetFault(node, 0, { entitiesImpacted: [{ entityType: 'GPU_UUID', entityValue: 'GPU-123' }] }));
        expect(await rig.outcome(node)).toBe('released');
        expect(await requestsIn(rig, node)).toMatchObject([
          { ending: 'unfit' },
          { action: 'reboot', state: 'succeeded' },
        ]);
        expect(repairKinds(rig, node)).toEqual(['RebootNode']);
      });

      it('with a misspelt selector is never created', async ({ rig, expect }) => {
        const node = await newNode(rig);
        await rig.send(resetFault(node, 0, asking('misspelt')));
        await rig.reaches(node, 'needs-attention', 'unknown field "spec.selector.UUIDs"');
        expect(rig.repairs(node)).toEqual([]);
      });

      it('that fails shows its reason, and earns no replacement', async ({ rig, expect }) => {
        const node = await newNode(rig, { repair: 'fail' });
        await rig.send(resetFault(node, 0, asking('gpu-reset')));
        const { waitingFor } = await rig.reaches(node, 'needs-attention', 'nothing proves the machine at fault');
        expect(waitingFor).toContain('ResetJobFailed');
        expect(await requestLines(rig, node)).toEqual(['gpu-reset failed']);
      });

      it("that leaves the GPU's services off is deleted, so that they are back after the reboot", async ({
        rig,
        expect,
      }) => {
        const node = await newNode(rig, { repair: 'hang,succeed' });
        await rig.send(resetFault(node));
        const job = await runningReset(rig, node);
        await expect.poll(async () => gpusOf(await rig.node(node))).toBe(0);
        await rig.kube.remove(pathOf(RESET_JOBS, job), { propagationPolicy: 'Background' });

        expect(await rig.outcome(node)).toBe('released');
        expect(await requestLines(rig, node)).toEqual(['gpu-reset failed', 'reboot succeeded']);
        expect(gpusOf(await rig.node(node))).toBe(8);
      });

      it('that is withdrawn holds the node until its pod has gone', async ({ rig, expect }) => {
        // With a long name, the janitor has to shorten that of its Job.
        const node = `${uniqueName('node')}.with-a-long-name.example.com`;
        await rig.addNode(node, { knobs: { repair: 'hang', 'reset-stop-ms': 'never' } });
        const fault = resetFault(node, 0, asking('only-short-reset'));
        await rig.send(fault);
        await runningReset(rig, node);
        await waitsFor(rig, node, "the reset's pod has not gone");
        expect((await clear(rig, fault)).waitingFor).toContain("the reset's pod has not gone");
        expect(await isCordoned(rig, node)).toBe(true);

        await rig.setKnobs(node, { 'reset-stop-ms': 0 });
        expect(await rig.outcome(node)).toBe('released');
        expect(await rig.pods(node).then((pods) => pods.filter(isResetPod))).toEqual([]);
      });
    });

    describe('at work for an administrator', () => {
      it('is waited for, and their reboot makes ours needless', async ({ rig, expect }) => {
        const node = await newNode(rig, { repair: 'hang' });
        const theirs = await requestByHand(rig, 'RebootNode', { nodeName: node });
        await rig.send(faultFor(node, 'reboot'));
        await rig.reaches(node, 'remediating', theirs);

        await rig.setKnobs(node, { repair: 'succeed' });
        expect(await rig.outcome(node)).toBe('released');
        expect(await requestLines(rig, node)).toEqual(['reboot dropped']);
        expect(rig.repairs(node)).toMatchObject([{ metadata: { name: theirs }, deleted: false }]);
      });

      it("names the holder of the node's lock, and reboots afterwards with no rung spent", async ({ rig, expect }) => {
        const node = await newNode(rig, { repair: 'hang', 'after-repair': 'faulty,healthy' });
        const theirs = await requestByHand(rig, 'GPUReset', {
          nodeName: node,
          selector: { uuids: [gpuUuid(node, 7)] },
        });
        await runningReset(rig, node);
        await rig.send(faultFor(node, 'reboot'));
        await rig.reaches(node, 'remediating', `maintenance to end: GPUReset ${theirs} holds the janitor's lock`);
        expect(rig.cloud.accepted(node)).toEqual([]);

        await rig.setKnobs(node, { repair: 'succeed' });
        expect(await rig.outcome(node)).toBe('released');
        expect(await requestLines(rig, node)).toEqual(['reboot dropped', 'reboot succeeded']);
      });
    });

    describe('with a cloud', () => {
      it("that refuses the signal shows the cloud's words, and spends no rung", async ({ rig, expect }) => {
        const { node } = await faultyNode(rig, 'reboot', { repair: 'fail' });
        await rig.reaches(node, 'needs-attention', 'the cloud refused to reboot');

        await rig.setKnobs(node, { repair: 'succeed' });
        await rig.json('retry', node);
        expect(await rig.outcome(node)).toBe('released');
        expect(await requestLines(rig, node)).toEqual(['reboot refused', 'reboot succeeded']);
      });

      it('that is unavailable past the timeout needs a person, and goes on by itself', async ({ rig, expect }) => {
        const { node } = await faultyNode(rig, 'short-reboot', { cloud: 'unavailable' });
        await rig.reaches(node, 'needs-attention', 'has not got its signal through to the cloud');

        await rig.setKnobs(node, { cloud: 'working' });
        expect(await rig.outcome(node)).toBe('released');
        expect(await requestLines(rig, node)).toEqual(['short-reboot succeeded']);
      });

      it('that fails a poll after the signal has the node wait for its new boot ID', async ({ rig, expect }) => {
        const { node, fault } = await faultyNode(rig, 'reboot', { cloud: 'poll-fails', repair: 'hang' });
        await rig.reaches(node, 'remediating', 'the rate limit is exceeded');
        expect((await clear(rig, fault)).waitingFor).toContain('a new boot ID');
        expect(await isCordoned(rig, node)).toBe(true);

        await rig.setKnobs(node, { repair: 'succeed' });
        expect(await rig.outcome(node)).toBe('released');
        expect(await requestLines(rig, node)).toEqual(['reboot succeeded']);
      });

      it('that calls the node Ready before any reboot brings neither a replacement nor a release', async ({
        rig,
        expect,
      }) => {
        const { node, fault } = await faultyNode(rig, 'brief-reboot', { cloud: 'always-ready', repair: 'hang' });
        await rig.reaches(node, 'needs-attention', 'the boot ID has not changed');
        expect(rig.repairs(node).map((request) => conditionOf(request, 'NodeReady')?.status)).toEqual(['True']);
        expect((await clear(rig, fault)).waitingFor).toContain('the boot ID has not changed');
        expect(await isCordoned(rig, node)).toBe(true);

        await rig.setKnobs(node, { repair: 'succeed' });
        expect(await rig.outcome(node)).toBe('released');
        expect(repairKinds(rig, node)).toEqual(['RebootNode']);
      });
    });

    describe('cannot take a signal back, so', () => {
      it.for([
        ['reboot', 'the boot ID has not changed', 'released'],
        ['replace', 'the Node is still there', 'node-gone'],
      ] as const)(
        'a %s that has timed out is followed until it lands',
        async ([action, unseen, outcome], { rig, expect }) => {
          const { node, fault } = await faultyNode(rig, `brief-${action}`, { repair: 'hang' });
          await rig.reaches(node, 'needs-attention', unseen);
          await expect.poll(() => rig.repairs(node)).toMatchObject([{ deleted: true }]);
          expect((await clear(rig, fault)).waitingFor).toContain('can still land');
          expect(await isCordoned(rig, node)).toBe(true);

          await rig.setKnobs(node, { repair: 'succeed' });
          expect(await rig.outcome(node)).toBe(outcome);
          expect(await requestLines(rig, node)).toEqual([`brief-${action} succeeded`]);
        },
      );

      it('whoever uncordons the node is told that the reboot can still land', async ({ rig, expect }) => {
        const { node } = await faultyNode(rig, 'reboot', { repair: 'hang' });
        await signalled(rig, node);
        await uncordon(rig, node);
        await rig.reaches(node, 'needs-attention', 'was sent before that and can still land');
        expect(await isCordoned(rig, node)).toBe(false);

        await rig.setKnobs(node, { repair: 'succeed' });
        expect(await rig.outcome(node)).toBe('overridden');
        expect(repairKinds(rig, node)).toEqual(['RebootNode']);
      });
    });
  });

  describe('the janitor, when it is', { concurrent: janitor.hasModePerNode }, () => {
    async function setMode(mode: JanitorMode, node: string, { onTestFinished }: Pick<TestContext, 'onTestFinished'>) {
      if (!janitor.hasModePerNode) onTestFinished(async () => void (await janitor.setMode('working', node)), 120_000);
      await janitor.setMode(mode, node);
    }

    it('in manual mode, keeps our request past its timeout for the person', async ({ rig, expect, onTestFinished }) => {
      const node = await newNode(rig);
      await setMode('manual', node, { onTestFinished });
      await rig.send(faultFor(node, 'brief-reboot'));
      await rig.reaches(node, 'needs-attention', 'manual mode');
      expect((await outlastTimeout(rig, node)).waitingFor).toContain('manual mode');
      expect(rig.repairs(node)).toMatchObject([{ kind: 'RebootNode', deleted: false }]);
      expect(rig.cloud.accepted(node)).toEqual([]);

      await signalByHand(rig, node);
      expect(await rig.outcome(node)).toBe('released');
      expect(await requestLines(rig, node)).toEqual(['brief-reboot succeeded']);
    });

    it('down past the timeout of a reboot, leaves it to the boot ID', async ({ rig, expect, onTestFinished }) => {
      const { node } = await faultyNode(rig, 'short-reboot', { repair: 'hang' });
      await signalled(rig, node);
      await setMode('down', node, { onTestFinished });
      await rig.reaches(node, 'needs-attention', 'the boot ID has not changed');

      await rig.setKnobs(node, { repair: 'succeed' });
      expect(await rig.outcome(node)).toBe('released');
      expect(await requestLines(rig, node)).toEqual(['short-reboot succeeded']);
    });

    it('down, refuses a withdrawal, which a person hears of until it is through', async ({
      rig,
      expect,
      onTestFinished,
    }) => {
      const { node } = await faultyNode(rig, 'reboot', { cloud: 'unavailable' });
      await waitsFor(rig, node, 'has not got its signal through');
      await setMode('down', node, { onTestFinished });
      await uncordon(rig, node);
      await rig.reaches(node, 'needs-attention', 'cannot be withdrawn, and can still fire');

      await janitor.setMode('working', node);
      expect(await rig.outcome(node)).toBe('overridden');
      await expect.poll(() => rig.repairs(node)).toMatchObject([{ deleted: true }]);
      expect(await requestLines(rig, node)).toEqual(['reboot dropped']);
    });

    it('down, has a person told that a termination can hit the next Node of that name', async ({
      rig,
      expect,
      onTestFinished,
    }) => {
      const { node } = await faultyNode(rig, 'only-replace', { repair: 'hang' });
      await signalled(rig, node);
      await setMode('down', node, { onTestFinished });
      await rig.deleteNode(node);
      const successor = await rig.addNode(node, { knobs: { janitor: 'down' } });
      await rig.reaches(node, 'needs-attention', 'cannot be withdrawn, and can still fire');

      await janitor.setMode('working', node);
      expect(await rig.outcome(node)).toBe('node-gone');
      await expect.poll(() => rig.repairs(node)).toMatchObject([{ deleted: true }]);
      expect((await rig.node(node)).metadata.uid).toBe(successor.metadata.uid);
    });

    it('set not to reboot, fails doctor, as a misspelt template does', async ({ rig, expect, onTestFinished }) => {
      const failures = async () => {
        const findings = JSON.parse((await rig.cli('doctor', '-o', 'json')).stdout) as Finding[];
        return Object.fromEntries(
          findings.filter(({ result }) => result === 'fail').map((one) => [one.check, one.detail]),
        );
      };
      // Doctor tries its requests on the node whose name comes first.
      const node = (await rig.addNode(uniqueName('a-node'))).metadata.name;
      expect(await failures()).toEqual({
        'action misspelt': expect.stringContaining('unknown field "spec.selector.UUIDs"'),
      });

      await setMode('disabled', node, { onTestFinished });
      expect((await failures())['action reboot']).toContain('RebootNode controller is disabled');
      expect(rig.repairs(node)).toEqual([]);
    });
  });
}

function asking(ladder: string) {
  return { recommendedAction: 'CUSTOM', customRecommendedAction: ladder };
}

function isResetPod({ metadata }: { metadata: Resource['metadata'] }) {
  return metadata.namespace === RESET_JOBS.namespace;
}

/** Returns the name of the reset's Job. */
function runningReset(rig: Rig, node: string) {
  return until('the reset to run', async () => {
    const pod = (await rig.pods(node)).find((one) => isResetPod(one) && one.status?.phase === 'Running');
    return pod?.metadata.ownerReferences?.[0]?.name;
  });
}

function signalled(rig: Rig, node: string) {
  return until('the signal', () => rig.repairs(node).find((one) => conditionOf(one, 'SignalSent')?.status === 'True'));
}

/** Returns the request's name once the janitor has taken it up. */
export async function requestByHand(rig: Rig, kind: 'RebootNode' | 'GPUReset', spec: object) {
  const name = uniqueName('by-hand');
  await rig.kube.create(pathOf(KINDS[kind]), { apiVersion: KINDS[kind].apiVersion, kind, metadata: { name }, spec });
  await until(`${name} to be taken up`, async () => (await rig.kube.get<Resource>(pathOf(KINDS[kind], name))).status);
  return name;
}

/** What manual mode asks of a person: to reboot the machine, and to say so in the request. */
async function signalByHand(rig: Rig, node: string) {
  const { metadata, status } = rig.repairs(node)[0]!;
  const others = status!.conditions!.filter(({ type }) => type !== 'SignalSent');
  const conditions = [...others, condition('SignalSent', true, 'Succeeded', 'by hand')];
  await rig.kube.patch(`${pathOf(KINDS.RebootNode, metadata.name)}/status`, { status: { conditions } });
  rig.cloud.signal('reboot', await rig.node(node));
}
