import { promisify } from 'node:util';
import { Server, ServerCredentials, status, type handleUnaryCall, type ServiceDefinition } from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';
import type { Node } from '../../core/kubernetes.js';
import { CloudError } from '../../tools/sandbox/cluster/index.js';
import { LOOPBACK } from '../../tools/sandbox/servers/index.js';
import type { Rig } from '../support/rig.js';
import { providerProto } from './folder.js';

const SERVICE = 'nvidia.nvsentinel.janitor.v1alpha1.CSPProviderService';
const CODES = { Unavailable: status.UNAVAILABLE, Internal: status.INTERNAL, NotFound: status.NOT_FOUND };

interface Call {
  nodeName: string;
  requestId: string;
}

/** Answers the janitor's three calls from the sandbox's cloud, so the same knobs work as beside the stand-in. */
export async function startCloudProvider(rig: Rig) {
  const answering =
    (answer: (node: Node, call: Call) => object): handleUnaryCall<Call, object> =>
    ({ request }, reply) =>
      void rig
        .node(request.nodeName)
        .then((node) => answer(node, request))
        .then(
          (response) => reply(null, response),
          (error) =>
            reply({ code: error instanceof CloudError ? CODES[error.code] : status.UNKNOWN, details: error.message }),
        );

  const server = new Server();
  server.addService(loadSync(providerProto())[SERVICE] as ServiceDefinition, {
    SendRebootSignal: answering((node) => ({ requestId: rig.cloud.signal('reboot', node) })),
    SendTerminateSignal: answering((node) => ({ requestId: rig.cloud.signal('terminate', node) })),
    IsNodeReady: answering((node, { requestId }) => ({ isReady: rig.cloud.isReady(requestId, node) })),
  });
  const port = await promisify(server.bindAsync.bind(server))(`${LOOPBACK}:0`, ServerCredentials.createInsecure());
  return { address: `${LOOPBACK}:${port}`, close: () => server.forceShutdown() };
}
