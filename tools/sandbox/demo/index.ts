import PQueue from 'p-queue';
import { connectApi } from '../../../client/index.js';
import type { Pod } from '../../../core/kubernetes.js';
import type { Kube } from '../../../platform/kube/api.js';
import { pathOf, podPath } from '../../../platform/kube/paths.js';
import { Store } from '../../../platform/store/store.js';
import { addNode, gpuFault, type Knobs, type NodeKnob, type SandboxEvent } from '../cluster/index.js';
import { podTemplate, untilTrue } from '../fleet.js';
import type { Sandbox } from '../start.js';
import { addPast } from './past.js';
import { DEMO_AGENT, DEMO_NAMESPACE, DEMO_NODES, demoNode } from './racks.js';

const CONCURRENT_CALLS = 16;
const UPGRADED_RACK = 7;
/** Nodes that take a while to reboot keep the maintenance running for long enough to look at. */
const SLOW_REBOOT = { 'reboot-ms': 120_000 };

const BEHIND_BUDGET = demoNode(1, 7);
const TRAINING = demoNode(2, 12);
const REBOOTING = demoNode(5, 3);

function faultsOfNow(): SandboxEvent[] {
  const fault = (node: string, terms: Partial<SandboxEvent> = {}): SandboxEvent =>
    gpuFault(node, { agent: DEMO_AGENT, ...terms });
  const nvlink = { checkName: 'GpuNvlinkWatch', errorCode: [], message: 'NVLink 4 is down' };
  return [
    fault(BEHIND_BUDGET),
    fault(TRAINING, { errorCode: ['119'], message: 'Timeout waiting for a response from the GSP' }),
    fault(REBOOTING),
    fault(demoNode(6, 15), {
      errorCode: ['64'],
      message: 'A row could not be remapped',
      recommendedAction: 'CONTACT_SUPPORT',
    }),
    ...[4, 5, 6, 7].map((tray) => fault(demoNode(4, tray), nvlink)),
  ];
}

function knobsOf(name: string): Knobs<NodeKnob> {
  if (name === REBOOTING) return { 'reboot-ms': 600_000 };
  return name > demoNode(UPGRADED_RACK, 3) && name < demoNode(UPGRADED_RACK + 1, 1)
    ? SLOW_REBOOT
    : { 'reboot-ms': 1500 };
}

/** Racks with something going on in most of them. Only their past is made up: Lazaret itself does all the rest. */
export async function addDemo({ kube, url, mongoUri, send }: Sandbox, stop: AbortSignal): Promise<void> {
  await new PQueue({ concurrency: CONCURRENT_CALLS }).addAll(
    DEMO_NODES.map(
      ({ name, labels }) =>
        () =>
          addNode(kube, name, { labels, knobs: knobsOf(name) }),
    ),
    { signal: stop },
  );
  const store = await Store.open({ uri: mongoUri, database: 'lazaret', retention: 0 });
  await Promise.all([addPast(store, Date.now()).finally(() => store.close()), addWork(kube, stop)]);
  await send(faultsOfNow());

  const operations = connectApi({ server: url, by: 'sandbox' });
  await operations.hold({ node: demoNode(3, 10), ticket: 'DEMO-1', reason: 'a fan is to be swapped' });
  await operations.startMaintenance({
    name: 'demo-driver-upgrade',
    selector: `rack=r${UPGRADED_RACK}`,
    action: 'reboot',
    reason: 'a new driver',
  });
  await untilTrue(
    'the demonstration did not begin',
    stop,
    async () => (await operations.getNode({ node: TRAINING })).phase === 'draining',
  );
  // This one then waits for its rack's budget.
  await send([gpuFault(demoNode(2, 13), { agent: DEMO_AGENT, errorCode: ['48'], message: 'A double-bit ECC error' })]);
}

/** A server that its PodDisruptionBudget keeps from being evicted, and a job that runs for good. */
async function addWork(kube: Kube, stop: AbortSignal): Promise<void> {
  const inGroup = (apiVersion: string, plural: string): string =>
    pathOf({ apiVersion, plural, namespace: DEMO_NAMESPACE });
  const selector = { matchLabels: { app: 'chat' } };
  await kube.create(pathOf({ apiVersion: 'v1', plural: 'namespaces' }), { metadata: { name: DEMO_NAMESPACE } });
  await kube.create(inGroup('policy/v1', 'poddisruptionbudgets'), {
    metadata: { name: 'chat' },
    spec: { minAvailable: 1, selector },
  });
  await kube.create(inGroup('apps/v1', 'deployments'), {
    metadata: { name: 'chat' },
    spec: { selector, template: podTemplate('chat', 8, { nodeSelector: { 'kubernetes.io/hostname': BEHIND_BUDGET } }) },
  });
  await kube.create(inGroup('batch/v1', 'jobs'), {
    metadata: { name: 'pretraining' },
    spec: {
      template: podTemplate('pretraining', 8, {
        nodeSelector: { 'kubernetes.io/hostname': TRAINING },
        restartPolicy: 'Never',
      }),
    },
  });
  const query = { fieldSelector: 'status.phase=Running' };
  await untilTrue(
    "the demonstration's pods did not start",
    stop,
    async () => (await kube.list<Pod>(podPath(DEMO_NAMESPACE), { query })).length === 2,
  );
}
