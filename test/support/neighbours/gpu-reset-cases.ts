import { describe, test } from 'vitest';
import { gpusOf } from '../../../core/kubernetes.js';
import { pathOf } from '../../../platform/kube/paths.js';
import { gpuUuid } from '../../../tools/sandbox/cluster/index.js';
import { isUntouched, repairKinds, requestLines, requestsIn, resetFault } from '../repairs.js';
import type { Rig } from '../rig.js';
import { uniqueName } from '../workloads.js';
import { isResetPod, RESET_JOBS, runningReset } from './janitor-requests.js';
import { clear, isCordoned, newNode, waitsFor } from './setting.js';

const SERVER = { ownerKind: 'ReplicaSet' };

/** Needs `JANITOR_ACTIONS` in the config. */
export function gpuResetCases(getRig: () => Rig) {
  const it = test.extend<{ rig: Rig }>({ rig: ({ task: _ }, use) => use(getRig()) });

  describe.concurrent("the janitor's GPU reset", () => {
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
}

function asking(ladder: string) {
  return { recommendedAction: 'CUSTOM', customRecommendedAction: ladder };
}
