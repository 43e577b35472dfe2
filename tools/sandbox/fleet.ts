import { setTimeout as sleep } from 'node:timers/promises';
import { GPU_RESOURCE, type Pod, type Resource } from '../../core/kubernetes.js';
import type { Kube } from '../../platform/kube/api.js';
import { pathOf, podPath } from '../../platform/kube/paths.js';
import { addNode, knobAnnotations } from './cluster/index.js';

export const FLEET = Array.from({ length: 8 }, (_, index) => `gpu-${index + 1}`);
/** It runs the batch job and half of the Deployment. */
export const BUSY_NODE = 'gpu-1';
export const NAMESPACE = 'default';

const POOL = { pool: 'sandbox' };
const REPLICAS = 4;
const BUDGETS = { apiVersion: 'policy/v1', plural: 'poddisruptionbudgets', namespace: NAMESPACE };
const START_TIMEOUT_MS = 90_000;

/** GPU nodes with a Deployment `inference` under a PodDisruptionBudget, and a Job `training` that runs until told. */
export async function addFleet(kube: Kube, stop: AbortSignal): Promise<void> {
  const add = (name: string): Promise<unknown> => addNode(kube, name, { labels: POOL, knobs: { 'reboot-ms': 1500 } });
  // With only two nodes to choose from, the scheduler puts two replicas on each.
  await Promise.all(FLEET.slice(0, 2).map(add));
  await addWorkloads(kube);
  await untilTrue("the sandbox's pods did not start", stop, () => workloadsRun(kube));
  await Promise.all(FLEET.slice(2).map(add));
}

export async function untilTrue(otherwise: string, stop: AbortSignal, isSo: () => Promise<boolean>): Promise<void> {
  const deadline = Date.now() + START_TIMEOUT_MS;
  while (!(await isSo())) {
    if (Date.now() > deadline) throw new Error(otherwise);
    await sleep(100, undefined, { signal: stop });
  }
}

export async function finishTraining(kube: Kube): Promise<void> {
  const annotations = knobAnnotations({ 'run-for': 0 });
  for (const { metadata } of await kube.list<Pod>(podPath(NAMESPACE), { query: { labelSelector: 'app=training' } })) {
    await kube.patch(podPath(NAMESPACE, metadata.name), { metadata: { annotations } });
  }
}

async function addWorkloads(kube: Kube): Promise<void> {
  const selector = { matchLabels: { app: 'inference' } };
  const spread = { maxSkew: 1, topologyKey: 'kubernetes.io/hostname', whenUnsatisfiable: 'ScheduleAnyway' };
  const replica = podTemplate('inference', 1, { topologySpreadConstraints: [{ ...spread, labelSelector: selector }] });
  await kube.create(pathOf({ apiVersion: 'apps/v1', plural: 'deployments', namespace: NAMESPACE }), {
    metadata: { name: 'inference' },
    spec: { replicas: REPLICAS, selector, template: replica },
  });
  await kube.create(pathOf(BUDGETS), { metadata: { name: 'inference' }, spec: { maxUnavailable: 1, selector } });
  await kube.create(pathOf({ apiVersion: 'batch/v1', plural: 'jobs', namespace: NAMESPACE }), {
    metadata: { name: 'training' },
    spec: { template: podTemplate('training', 4, { nodeName: BUSY_NODE, restartPolicy: 'Never' }) },
  });
}

export function podTemplate(app: string, gpus: number, spec: object): object {
  const container = { name: app, image: 'simulated', resources: { limits: { [GPU_RESOURCE]: String(gpus) } } };
  return { metadata: { labels: { app } }, spec: { nodeSelector: POOL, containers: [container], ...spec } };
}

async function workloadsRun(kube: Kube): Promise<boolean> {
  const running = await kube.list<Pod>(podPath(NAMESPACE), { query: { fieldSelector: 'status.phase=Running' } });
  const budget = await kube.get<Resource>(pathOf(BUDGETS, 'inference'));
  return running.length === REPLICAS + 1 && budget.status?.disruptionsAllowed === 1;
}
