import type { Node } from '../../../core/kubernetes.js';
import type { Kube } from '../../../platform/kube/api.js';
import { startExternalDrain } from './external-drain.js';
import { startJanitor } from './janitor.js';
import { startKarpenter } from './karpenter.js';
import { installKinds } from './kinds.js';
import { startKubelets } from './kubelet.js';
import { startMedik8s } from './medik8s.js';
import { Monitor, type SendEvents } from './monitor.js';
import { Simulation } from './simulation.js';
import { startValidation } from './validation.js';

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
}

export interface Cluster {
  /** The nodes by name, as last watched. */
  nodes: ReadonlyMap<string, Node>;
  stop: () => void;
}

/** Simulates the parts of a cluster that need hardware. `knobs.ts` lists the ways to make them misbehave. */
export async function startCluster({ kube, sendEvents, log }: ClusterOptions): Promise<Cluster> {
  await installKinds(kube);
  const simulation = new Simulation(kube, log);
  startKubelets(simulation);
  startJanitor(simulation, new Monitor(simulation, sendEvents));
  startKarpenter(simulation);
  startMedik8s(simulation);
  startValidation(simulation);
  startExternalDrain(simulation);
  await simulation.synced();
  return { nodes: simulation.nodes.objects, stop: () => simulation.stop() };
}
