import { describe, test, type TestContext } from 'vitest';
import type { Finding } from '../../../tools/doctor/index.js';
import { faultFor, requestLines } from '../repairs.js';
import type { Rig } from '../rig.js';
import { uniqueName } from '../workloads.js';
import { signalByHand, signalled } from './janitor-requests.js';
import { faultyNode, newNode, outlastTimeout, uncordon, waitsFor } from './setting.js';

export type JanitorMode = 'working' | 'manual' | 'down' | 'disabled';

export interface Janitor {
  /** The real one has one mode for all nodes, so the cases that change it take turns. */
  hasModePerNode: boolean;
  setMode: (mode: JanitorMode, node: string) => Promise<unknown>;
}

/** A janitor that is not simply at work. Needs `JANITOR_ACTIONS` in the config. */
export function janitorModeCases(getRig: () => Rig, janitor: Janitor) {
  const it = test.extend<{ rig: Rig }>({ rig: ({ task: _ }, use) => use(getRig()) });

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
