import { setTimeout as sleep } from 'node:timers/promises';
import type { Node, Resource } from '../../../../core/kubernetes.js';
import type { Kube } from '../../../../platform/kube/api.js';
import { nodePath, pathOf } from '../../../../platform/kube/paths.js';
import type { Review, Ruling } from '../admission-server.js';
import { KINDS, type Kind } from '../kinds.js';
import { nodeSetting } from '../knobs.js';
import { isGone } from '../task.js';
import { gpusIn, JANITOR_KINDS, nodeOf, type LastSeen } from './requests.js';

const CONFIGURATIONS = { apiVersion: 'admissionregistration.k8s.io/v1', plural: 'validatingwebhookconfigurations' };
const CONFIGURATION = 'janitor';
const REGISTER_TIMEOUT_MS = 30_000;

export const JANITOR_WEBHOOKS = pathOf(CONFIGURATIONS, CONFIGURATION);

/** Sends every write of a request to the webhooks at `url`, and returns once the API server does so. */
export async function registerWebhooks(kube: Kube, url: string, cert: string): Promise<void> {
  const webhooks = JANITOR_KINDS.map(({ apiVersion, kind, plural }) => {
    const [group = '', version] = apiVersion.split('/');
    const path = `/validate-${group.replaceAll('.', '-')}-${version}-${kind.toLowerCase()}`;
    const operations = ['CREATE', 'UPDATE', 'DELETE'];
    return {
      name: `v${kind.toLowerCase()}-${version}.kb.io`,
      clientConfig: { url: url + path, caBundle: Buffer.from(cert).toString('base64') },
      rules: [{ apiGroups: [group], apiVersions: [version], resources: [plural], operations }],
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
      failurePolicy: 'Fail',
    };
  });
  await kube.remove(JANITOR_WEBHOOKS);
  await kube.create(pathOf(CONFIGURATIONS), { metadata: { name: CONFIGURATION }, webhooks });
  const deadline = Date.now() + REGISTER_TIMEOUT_MS;
  while (!(await webhookAnswers(kube))) {
    if (Date.now() > deadline) throw new Error("the API server does not reach the janitor's webhook");
    await sleep(50);
  }
}

/** Only the webhook refuses a request for a node that does not exist. */
export function webhookAnswers(kube: Kube): Promise<boolean> {
  const { apiVersion, kind } = KINDS.TerminateNode;
  const probe = { apiVersion, kind, metadata: { name: 'probe' }, spec: { nodeName: 'no-such-node' } };
  return kube.create(pathOf(KINDS.TerminateNode), probe, { query: { dryRun: 'All' } }).then(() => false, isGone);
}

/** The real checks, in their order and with their texts. `known` lists the watched requests of a kind. */
export async function admit(
  kube: Kube,
  review: Review,
  known: (kind: Kind) => Iterable<Resource>,
  lastSeen: LastSeen,
): Promise<Ruling> {
  const { operation, object, oldObject } = review;
  const request = object ?? oldObject;
  const kind = JANITOR_KINDS.find((candidate) => candidate.kind === review.kind.kind);
  if (!request || !kind) return 'allowed';
  const name = nodeOf(request);
  const node = await kube.find<Node>(nodePath(name));
  const janitor = nodeSetting(node ?? lastSeen(name), 'janitor');
  const denied = (message: string): Ruling => ({ code: 403, message });

  if (janitor === 'down') return 'unanswered';
  if (janitor === 'disabled') return denied(`${kind.kind} controller is disabled in configuration`);
  if (operation === 'DELETE') return 'allowed';
  if (oldObject && nodeOf(oldObject) !== name) return denied('nodeName cannot be changed after creation');
  if (oldObject && gpusIn(oldObject).join() !== gpusIn(request).join()) {
    return denied('uuids cannot be changed after creation');
  }
  if (oldObject && kind === KINDS.GPUReset) return 'allowed';
  if (kind === KINDS.GPUReset && !request.spec?.selector) {
    return {
      code: 500,
      message: 'panic: runtime error: invalid memory address or nil pointer dereference [recovered]',
    };
  }
  if (operation === 'CREATE' && nodeSetting(node, 'janitor-duplicates') === 'refused') {
    const rival = await rivalOf(kube, kind, request, known(kind));
    if (rival) return denied(rival);
  }
  if (!node) return { code: 404, reason: 'NotFound', message: `nodes "${name}" not found`, details: { name } };
  if (janitor !== 'excluded') return 'allowed';
  return denied(
    `node '${name}' is excluded from janitor operations due to a label on the node matching the label exclusion ` +
      `'sandbox.lazaret.dev/janitor=excluded' from config value global.nodes.exclusions`,
  );
}

/** Admission comes before storage, so a create that is repeated finds its own object here. */
async function rivalOf(
  kube: Kube,
  kind: Kind,
  request: Resource,
  known: Iterable<Resource>,
): Promise<string | undefined> {
  const node = nodeOf(request);
  for (const watched of [...known].filter((other) => nodeOf(other) === node && !other.status?.completionTime)) {
    // The watch may not yet show that it has ended.
    const other = await kube.find<Resource>(pathOf(kind, watched.metadata.name));
    if (!other || other.status?.completionTime) continue;
    const inProgress = `in progress (${kind.kind}: ${other.metadata.name})`;
    if (kind === KINDS.RebootNode) return `node '${node}' already has an active reboot ${inProgress}`;
    if (kind === KINDS.TerminateNode) return `node '${node}' already has an active termination ${inProgress}`;
    const shared = gpusIn(request).find((uuid) => gpusIn(other).includes(uuid));
    if (shared) return `node '${node}' and GPU '${shared}' already has an active reset ${inProgress}`;
  }
  return undefined;
}
