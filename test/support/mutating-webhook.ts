import { once } from 'node:events';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import type { Node } from '../../core/kubernetes.js';
import type { Kube } from '../../platform/kube/api.js';
import { loopbackCertificate } from '../../tools/sandbox/cluster/certificate.js';

const WEBHOOKS = '/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations';

/** Has the API server apply the JSON patch that `mutate` returns to each update of a Node with this label. */
export async function mutateNodes(kube: Kube, label: string, mutate: (node: Node) => object[]) {
  const { cert, key } = await loopbackCertificate();
  const server = createServer({ cert, key, keepAliveTimeout: 0 }, async (call, reply) => {
    const { request, ...review } = (await json(call)) as { request: { uid: string; object: Node } };
    const patch = Buffer.from(JSON.stringify(mutate(request.object))).toString('base64');
    const response = { uid: request.uid, allowed: true, patchType: 'JSONPatch', patch };
    reply.writeHead(200, { 'Content-Type': 'application/json' }).end(JSON.stringify({ ...review, response }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const webhook = {
    name: `${label}.example.com`,
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    clientConfig: { url: `https://127.0.0.1:${(server.address() as AddressInfo).port}`, caBundle: btoa(cert) },
    objectSelector: { matchExpressions: [{ key: label, operator: 'Exists' }] },
    rules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['nodes'], operations: ['UPDATE'] }],
  };
  await kube.create(WEBHOOKS, { metadata: { name: label }, webhooks: [webhook] });
  return async () => {
    await kube.remove(`${WEBHOOKS}/${label}`);
    server.close().closeAllConnections();
  };
}
