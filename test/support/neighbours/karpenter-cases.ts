import { describe, test } from 'vitest';
import type { Resource } from '../../../core/kubernetes.js';
import { pathOf, podPath } from '../../../platform/kube/paths.js';
import { KINDS } from '../../../tools/sandbox/cluster/index.js';
import { faultFor, requestLines } from '../repairs.js';
import type { Rig } from '../rig.js';

export const KARPENTER_ACTIONS = {
  karpenter: { provider: 'karpenter' },
  'forced-karpenter': { provider: 'karpenter', force: true },
};

const ATTACHMENTS = { apiVersion: 'storage.k8s.io/v1', plural: 'volumeattachments' };
/** Our drain leaves a DaemonSet's pod, and Karpenter's waits for this one. */
const IN_KARPENTERS_WAY = { ownerKind: 'DaemonSet', annotations: { 'karpenter.sh/do-not-disrupt': 'true' } };

/** `addNode` returns the name of a Ready node that Karpenter owns. */
export function karpenterCases(getRig: () => Rig, addNode: () => Promise<string>) {
  const it = test.extend<{ rig: Rig }>({ rig: ({ task: _ }, use) => use(getRig()) });

  describe.concurrent('Karpenter', () => {
    it('removes a drained node and its NodeClaim', async ({ rig, expect }) => {
      const node = await addNode();
      const pod = await rig.addPod(node, { ownerKind: 'ReplicaSet' });
      const { providerID } = (await rig.node(node)).spec;
      const claims = async () =>
        (await rig.kube.list<Resource>(pathOf(KINDS.NodeClaim))).filter(
          ({ status }) => status?.providerID === providerID,
        );
      expect(await claims()).toHaveLength(1);

      await rig.send(faultFor(node, 'only-karpenter'));
      expect(await rig.outcome(node)).toBe('node-gone');
      expect(await requestLines(rig, node)).toEqual(['karpenter succeeded']);
      expect(await claims()).toEqual([]);
      expect(await rig.pod(pod)).toBeUndefined();
    });

    it('has the status say whether its own drain waits for a pod or for a volume', async ({ rig, expect }) => {
      const node = await addNode();
      const { metadata } = await rig.addPod(node, IN_KARPENTERS_WAY);
      const spec = { nodeName: node, attacher: 'disks.example.com', source: { persistentVolumeName: 'data' } };
      await rig.kube.create(pathOf(ATTACHMENTS), { metadata: { name: node }, spec });
      await rig.send(faultFor(node, 'only-karpenter'));
      await rig.reaches(node, 'remediating', 'Drained is Unknown: Draining');

      await rig.kube.remove(podPath(metadata.namespace, metadata.name));
      await rig.reaches(node, 'remediating', 'Drained is True, VolumesDetached is Unknown: AwaitingVolumeDetachment');
      await rig.kube.remove(pathOf(ATTACHMENTS, node));
      expect(await rig.outcome(node)).toBe('node-gone');
    });

    it('waits for no pod when it is forced', async ({ rig, expect }) => {
      const node = await addNode();
      await rig.addPod(node, IN_KARPENTERS_WAY);
      await rig.send(faultFor(node, 'only-forced-karpenter'));
      expect(await rig.outcome(node)).toBe('node-gone');
      expect(await requestLines(rig, node)).toEqual(['forced-karpenter succeeded']);
    });
  });
}
