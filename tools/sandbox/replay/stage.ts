import PQueue from 'p-queue';
import type { Node } from '../../../core/kubernetes.js';
import type { Kube } from '../../../platform/kube/api.js';
import { KubeError } from '../../../platform/kube/errors.js';
import { groupPath, nodePath } from '../../../platform/kube/paths.js';
import { addNode, KINDS, setKnobs } from '../cluster/index.js';

const CONCURRENT_CALLS = 16;

/** Only a sandbox serves this API group. Anywhere else a replay would reboot real machines. */
export async function requireSandbox(kube: Kube): Promise<void> {
  try {
    await kube.get(groupPath(KINDS.DrainRequest.apiVersion));
  } catch (error) {
    if (!(error instanceof KubeError && error.code === 404)) throw error;
    throw new Error(`${kube.server} is not a sandbox, and a replay runs on nothing else`, { cause: error });
  }
}

/** Adds the nodes that are missing. The monitors of the trace's nodes stay silent: it says when a fault ends. */
export async function addTraceNodes(kube: Kube, names: string[], spares: number): Promise<void> {
  const existing = new Set((await kube.list<Node>(nodePath())).map(({ metadata }) => metadata.name));
  const taken = new Set([...existing, ...names]);
  const spareNames = Array.from({ length: spares }, (_, index) => `spare-${index + 1}`);
  const knobs = { 'after-repair': 'silent' };
  await new PQueue({ concurrency: CONCURRENT_CALLS }).addAll([
    ...names.map((name) => () => (existing.has(name) ? setKnobs(kube, name, knobs) : addNode(kube, name, { knobs }))),
    ...spareNames.filter((name) => !taken.has(name)).map((name) => () => addNode(kube, name)),
  ]);
}
