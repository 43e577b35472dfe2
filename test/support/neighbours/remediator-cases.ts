import { describe, test } from 'vitest';
import type { Resource } from '../../../core/kubernetes.js';
import { pathOf } from '../../../platform/kube/paths.js';
import { faultFor, requestLines, requestsIn } from '../repairs.js';
import type { Rig } from '../rig.js';
import { until } from '../until.js';
import { BRIEF, clear, faultyNode, isCordoned, newNode, SHORT } from './setting.js';

/** A remediator that follows medik8s' contract. */
export interface Remediator {
  apiVersion: string;
  kind: string;
  /** A spec with which it reboots the node. */
  spec: object;
}

/** The remediation begins, and neither ends nor reaches the machine. */
export const UNDER_WAY = { 'reboot-delay-ms': 'never', 'remediator-timer-ms': 'never' };

export function remediatorActions({ apiVersion, kind }: Remediator, name = 'fence') {
  const action = { provider: 'template', templateRef: { apiVersion, kind: `${kind}Template`, name } };
  return {
    [name]: action,
    [`brief-${name}`]: { ...action, timeout: BRIEF },
    [`short-${name}`]: { ...action, timeout: SHORT },
  };
}

export function addTemplate(rig: Rig, { apiVersion, kind, spec }: Remediator, name = 'fence') {
  const template = { apiVersion, kind: `${kind}Template`, metadata: { name }, spec: { template: { spec } } };
  return rig.kube.create(pathTo(template), template);
}

export function remediationOf(rig: Rig, remediator: Remediator, node: string) {
  return rig.kube.find<Resource>(pathTo(remediator, node));
}

export async function isFenced(rig: Rig, node: string) {
  return (await rig.node(node)).spec.taints?.some(({ key }) => key.includes('medik8s.io/')) ?? false;
}

/** Needs `remediatorActions` in the config, and `addTemplate`. */
export function remediatorCases(getRig: () => Rig, remediator: Remediator) {
  const it = test.extend<{ rig: Rig }>({ rig: ({ task: _ }, use) => use(getRig()) });

  describe.concurrent(`a ${remediator.kind}`, () => {
    it('is deleted once the node is back, since its taint keeps the monitor away', async ({ rig, expect }) => {
      const { node } = await faultyNode(rig, 'fence');
      expect(await rig.outcome(node)).toBe('released');
      expect(await requestLines(rig, node)).toEqual(['fence succeeded']);
      expect(await remediationOf(rig, remediator, node)).toBeUndefined();
      expect(await isFenced(rig, node)).toBe(false);
    });

    it('is deleted at the end of the ladder, and the node stays cordoned', async ({ rig, expect }) => {
      const { node } = await faultyNode(rig, 'only-fence', { 'after-repair': 'faulty' });
      await rig.reaches(node, 'needs-attention', 'has been tried');
      expect(await remediationOf(rig, remediator, node)).toBeUndefined();
      expect([await isFenced(rig, node), await isCordoned(rig, node)]).toEqual([false, true]);
    });

    it('that reports success with no reboot brings neither a replacement nor a release', async ({ rig, expect }) => {
      const { node, fault } = await faultyNode(rig, 'short-fence', { repair: 'pretend' });
      await rig.reaches(node, 'needs-attention', 'the boot ID has not changed');
      expect((await clear(rig, fault)).waitingFor).toContain('the boot ID has not changed');
      expect(await isCordoned(rig, node)).toBe(true);
      expect(await requestsIn(rig, node)).toMatchObject([{ unconfirmed: { claimed: true } }]);
    });

    it('that has timed out is followed until its reboot lands', async ({ rig, expect }) => {
      const { node } = await faultyNode(rig, 'short-fence', UNDER_WAY);
      await rig.reaches(node, 'needs-attention', 'the boot ID has not changed');
      expect(await remediationOf(rig, remediator, node)).toBeUndefined();

      await rig.setKnobs(node, { 'reboot-delay-ms': 0 });
      expect(await rig.outcome(node)).toBe('released');
      expect(await requestLines(rig, node)).toEqual(['short-fence succeeded']);
    });

    it("that is someone else's is waited for, and neither adopted nor deleted", async ({ rig, expect }) => {
      const node = await newNode(rig, UNDER_WAY);
      await rig.kube.create(pathTo(remediator), { ...remediator, metadata: { name: node } });
      const fault = faultFor(node, 'fence');
      await rig.send(fault);
      await rig.reaches(node, 'remediating', `someone else already has a ${remediator.kind}`);

      await clear(rig, fault);
      expect(await rig.outcome(node)).toBe('released');
      expect(await requestLines(rig, node)).toEqual(['fence dropped']);
      expect((await remediationOf(rig, remediator, node))?.metadata).not.toHaveProperty('deletionTimestamp');
    });

    it('that keeps its finalizer when the Node has gone does not keep the episode open', async ({ rig, expect }) => {
      const { node } = await faultyNode(rig, 'fence', { ...UNDER_WAY, 'remediator-version': '0.11' });
      await until('the taint', () => isFenced(rig, node));
      await rig.deleteNode(node);
      expect(await rig.outcome(node)).toBe('node-gone');
      expect((await remediationOf(rig, remediator, node))?.metadata).toHaveProperty('deletionTimestamp');
    });
  });
}

function pathTo({ apiVersion, kind }: Pick<Remediator, 'apiVersion' | 'kind'>, name?: string) {
  return pathOf({ apiVersion, plural: `${kind.toLowerCase()}s`, namespace: 'default' }, name);
}
