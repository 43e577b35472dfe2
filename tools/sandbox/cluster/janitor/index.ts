import type { Node, Resource } from '../../../../core/kubernetes.js';
import type { Watch } from '../../../../platform/kube/watch.js';
import { startAdmissionServer } from '../admission-server.js';
import type { Cloud } from '../cloud.js';
import { KINDS, type Kind } from '../kinds.js';
import type { Simulation } from '../simulation.js';
import { isOpen } from '../status.js';
import { admit, JANITOR_WEBHOOKS, registerWebhooks } from './admission.js';
import { collectJob, finalizeReset, serveReset } from './gpu-reset.js';
import { releaseLock } from './lock.js';
import { PowerRequest, REBOOT, TERMINATE } from './power.js';
import { NAMESPACE, type LastSeen } from './requests.js';

/** How long a lock outlasts a holder that is deleted. */
const COLLECTION_MS = 1000;
const UNREGISTER_TIMEOUT_MS = 2000;

/** NVSentinel's janitor, which serves RebootNode, TerminateNode and GPUReset. Returns how to take its webhook away. */
export async function startJanitor(simulation: Simulation, cloud: Cloud): Promise<() => Promise<void>> {
  const { kube } = simulation;
  await kube.createOnce('/api/v1/namespaces', { metadata: { name: NAMESPACE } });

  // The real garbage collector frees what a deleted request held, but takes up to 30 s to learn of a new kind.
  function tidyUp(before?: Resource, after?: Resource): void {
    if (!before) return;
    const gone = after?.metadata.uid !== before.metadata.uid;
    const justEnded = !before.status?.completionTime && after?.status?.completionTime;
    if (gone) simulation.start((task) => task.sleep(COLLECTION_MS).then(() => releaseLock(task, before)));
    else if (justEnded) simulation.start((task) => releaseLock(task, before));
    if (gone && before.status?.jobRef) simulation.start((task) => collectJob(task, before));
  }

  const departed = new Map<string, Node>();
  simulation.nodeChanges.on('change', (before?: Node, after?: Node) => {
    if (before && !after) departed.set(before.metadata.name, before);
  });
  const lastSeen: LastSeen = (name) => simulation.nodes.objects.get(name) ?? departed.get(name);

  const watches = new Map<Kind, Watch<Resource>>();
  for (const power of [REBOOT, TERMINATE]) {
    const watch = simulation.control<Resource>({
      kind: power.kind,
      wants: isOpen,
      run: (task, request) => new PowerRequest(task, cloud, power, request, lastSeen).serve(),
      onChange: tidyUp,
    });
    watches.set(power.kind, watch);
  }
  const resets = simulation.control<Resource>({
    kind: KINDS.GPUReset,
    wants: (request) => (request.metadata.deletionTimestamp ? 'finalize' : isOpen(request)),
    run: (task, request) => (request.metadata.deletionTimestamp ? finalizeReset : serveReset)(task, request),
    onChange: tidyUp,
  });
  watches.set(KINDS.GPUReset, resets);

  const known = (kind: Kind): Iterable<Resource> => watches.get(kind)?.objects.values() ?? [];
  const server = await startAdmissionServer((review) => admit(kube, review, known, lastSeen));
  await registerWebhooks(kube, server.url, server.cert);
  return async () => {
    // The API server may have been stopped first.
    const signal = AbortSignal.timeout(UNREGISTER_TIMEOUT_MS);
    await kube.remove(JANITOR_WEBHOOKS, {}, { signal }).catch(() => undefined);
    server.close();
  };
}
