import { describe, test } from 'vitest';
import { bootIdOf, conditionOf } from '../../../core/kubernetes.js';
import { gpuUuid } from '../../../tools/sandbox/cluster/index.js';
import { faultFor, repairKinds, requestLines } from '../repairs.js';
import type { Rig } from '../rig.js';
import { requestByHand, runningReset, signalled } from './janitor-requests.js';
import { clear, faultyNode, isCordoned, newNode, uncordon } from './setting.js';

/** Reboots and terminations. Needs `JANITOR_ACTIONS` in the config. */
export function janitorCases(getRig: () => Rig) {
  const it = test.extend<{ rig: Rig }>({ rig: ({ task: _ }, use) => use(getRig()) });

  describe.concurrent('the janitor', () => {
    it('reboots a drained node once, and the node is released', async ({ rig, expect }) => {
      const node = await newNode(rig);
      const [pod, before] = [await rig.addPod(node, { ownerKind: 'ReplicaSet' }), await rig.node(node)];
      await rig.send(faultFor(node, 'reboot'));
      expect(await rig.outcome(node)).toBe('released');
      expect(await requestLines(rig, node)).toEqual(['reboot succeeded']);
      expect(repairKinds(rig, node)).toEqual(['RebootNode']);
      expect(bootIdOf(await rig.node(node))).not.toBe(bootIdOf(before));
      expect(await rig.pod(pod)).toBeUndefined();
    });

    it('terminates a machine whose fault is reported again after its reboot', async ({ rig, expect }) => {
      const { node } = await faultyNode(rig, 'reboot', { 'after-repair': 'silent' });
      await rig.reaches(node, 'awaiting-healthy');
      await rig.send(faultFor(node, 'reboot'));
      expect(await rig.outcome(node)).toBe('node-gone');
      expect(await requestLines(rig, node)).toEqual(['reboot succeeded', 'replace succeeded']);
      expect(rig.cloud.accepted(node)).toContain('terminate');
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
}
