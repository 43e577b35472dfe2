import { randomUUID } from 'node:crypto';
import { beforeAll, test } from 'vitest';
import { KARPENTER_POOL_LABEL } from '../../core/karpenter.js';
import type { Node } from '../../core/kubernetes.js';
import { nodePath, pathOf } from '../../platform/kube/paths.js';
import { readyCondition } from '../../tools/sandbox/cluster/nodes.js';
import { KARPENTER_ACTIONS, karpenterCases } from '../support/neighbours/karpenter-cases.js';
import { configWith } from '../support/neighbours/setting.js';
import { faultFor } from '../support/repairs.js';
import { until } from '../support/until.js';
import { uniqueName } from '../support/workloads.js';
import { programOf } from './folder.js';
import { startStage, type Stage } from './stage.js';

const NODE_CLASSES = { apiVersion: 'karpenter.kwok.sh/v1alpha1', plural: 'kwoknodeclasses' };
const POOLS = { apiVersion: 'karpenter.sh/v1', plural: 'nodepools' };
const NODE_CLASS = { group: 'karpenter.kwok.sh', kind: 'KWOKNodeClass', name: 'default' };

let stage: Stage;
beforeAll(async () => {
  stage = await startStage('karpenter', configWith(KARPENTER_ACTIONS), { without: ['karpenter'] });
  const { kind, name } = NODE_CLASS;
  await stage.rig.kube.create(pathOf(NODE_CLASSES), { apiVersion: NODE_CLASSES.apiVersion, kind, metadata: { name } });
  await stage.run(programOf('karpenter'), ['--disable-leader-election', '--feature-gates', 'StaticCapacity=true']);
});

karpenterCases(
  () => stage.rig,
  async () => joinNodeOf(await addPool()),
);

test.concurrent(
  'Karpenter launches another machine for the one that it removes, and that one is left alone',
  async ({ expect }) => {
    const { rig } = stage;
    const pool = await addPool();
    const node = await joinNodeOf(pool);
    await rig.send(faultFor(node, 'only-karpenter'));
    expect(await rig.outcome(node)).toBe('node-gone');

    const successor = await joinNodeOf(pool);
    expect(successor).not.toBe(node);
    expect(await rig.status(successor)).toMatchObject({ phase: 'healthy' });
    expect((await rig.node(successor)).spec.unschedulable).toBeUndefined();
  },
);

/** A pool that keeps one node, with no pod to ask for it. */
async function addPool() {
  const name = uniqueName('pool');
  const requirements = [{ key: 'node.kubernetes.io/instance-type', operator: 'In', values: ['c-4x-amd64-linux'] }];
  const spec = { replicas: 1, template: { spec: { nodeClassRef: NODE_CLASS, requirements } } };
  await stage.rig.kube.create(pathOf(POOLS), {
    apiVersion: POOLS.apiVersion,
    kind: 'NodePool',
    metadata: { name },
    spec,
  });
  return name;
}

/** Does what a kubelet would for the Node that Karpenter creates, and waits until Karpenter has taken it on. */
async function joinNodeOf(pool: string) {
  const { rig } = stage;
  const query = { labelSelector: `${KARPENTER_POOL_LABEL}=${pool}` };
  const { name } = (await until(`a Node in ${pool}`, async () => (await rig.kube.list<Node>(nodePath(), { query }))[0]))
    .metadata;
  const status = { conditions: [readyCondition(true)], nodeInfo: { bootID: randomUUID() } };
  await rig.kube.patchByKey(`${nodePath(name)}/status`, { status });
  await until(
    `${name} to be initialized`,
    async () => (await rig.node(name)).metadata.labels?.['karpenter.sh/initialized'],
  );
  return name;
}
