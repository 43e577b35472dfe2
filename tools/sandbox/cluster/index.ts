import type { Node } from '../../../core/kubernetes.js';
import type { Kube } from '../../../platform/kube/api.js';
import { Cloud } from './cloud.js';
import { startExternalDrain } from './external-drain.js';
import { startGpuOperator } from './gpu-operator.js';
import { startJanitor } from './janitor/index.js';
import { startKarpenter } from './karpenter.js';
import { installKinds } from './kinds.js';
import { startKubelets } from './kubelet.js';
import { startMedik8s } from './medik8s.js';
import { Monitor, type SendEvents } from './monitor.js';
import { Simulation } from './simulation.js';
import { startValidation } from './validation.js';

export { CloudError } from './cloud.js';
export { JANITOR_WEBHOOKS } from './janitor/admission.js';
export { LOCKS } from './janitor/lock.js';
export { gpuUuid } from './devices.js';
export { gpuFault, healthyFor, risingStamp, seenAgain, type SandboxEvent } from './events.js';
export { startGateway, type Gateway } from './gateway.js';
export { installKinds, KINDS } from './kinds.js';
export { knobAnnotations, type Knobs, type NodeKnob, type PodKnob } from './knobs.js';
export { addKarpenterNode, addNode, addNodeClaim, setKnobs, setNodeCondition, type NodeOptions } from './nodes.js';

export interface ClusterOptions {
  kube: Kube;
  /** Where the GPU monitor reports to. A call that throws is tried again. */
  sendEvents: SendEvents;
  log?: (line: string) => void;
  /** Stand-ins to leave out, because the real controller runs. */
  without?: ('janitor' | 'karpenter')[];
}

export interface Cluster {
  /** The nodes by name, as last watched. */
  nodes: ReadonlyMap<string, Node>;
  cloud: Cloud;
  stop: () => Promise<void>;
}

/** Simulates the parts of a cluster that need hardware. `knobs.ts` lists the ways to make them misbehave. */
export async function startCluster({ kube, sendEvents, log, without = [] }: ClusterOptions): Promise<Cluster> {
  await installKinds(kube);
  const simulation = new Simulation(kube, log);
  const cloud = new Cloud(simulation);
  startKubelets(simulation, new Monitor(simulation, sendEvents));
  startGpuOperator(simulation);
  if (!without.includes('karpenter')) startKarpenter(simulation, cloud);
  startMedik8s(simulation);
  startValidation(simulation);
  startExternalDrain(simulation);
  try {
    const stopJanitor = without.includes('janitor') ? undefined : await startJanitor(simulation, cloud);
    await simulation.synced();
    const stop = async (): Promise<void> => {
      simulation.stop();
      await stopJanitor?.();
    };
    return { nodes: simulation.nodes.objects, cloud, stop };
  } catch (error) {
    simulation.stop();
    throw error;
  }
}
