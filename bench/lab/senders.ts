import { Client, credentials } from '@grpc/grpc-js';
import { loadSync, type ServiceDefinition } from '@grpc/proto-loader';
import { join } from 'node:path';
import { splitStamp } from '../../core/stamp.js';
import { gpuFault, type SandboxEvent } from '../../tools/sandbox/cluster/index.js';
import { packageRoot } from '../../tools/sandbox/servers/index.js';
import { inParallel, type Lab } from './lab.js';

/** Reports a fault on each node, one call for each. It may return before they are cordoned. */
export type Report = (nodes: string[]) => Promise<unknown>;
/** Sends the events in one call, and waits for its answer. */
export type Send = (events: SandboxEvent[]) => Promise<unknown>;

export const SENDERS = 16;

const SERVICE = 'datamodels.PlatformConnector';
/** Monitors send a batch again after UNAVAILABLE. The clock runs on meanwhile. */
const RETRY_POLICY = {
  retryableStatusCodes: ['UNAVAILABLE'],
  maxAttempts: 5,
  initialBackoff: '0.5s',
  maxBackoff: '5s',
  backoffMultiplier: 2,
};

export function reportBy(send: Send): Report {
  return (nodes) => inParallel(SENDERS, nodes, (node) => send([gpuFault(node)]));
}

export function reportTo(url: string): Report {
  return reportBy((events) => post(url, JSON.stringify(events)));
}

export async function post(url: string, body: string) {
  const response = await fetch(`${url}/v1/events`, { method: 'POST', body });
  const answer = await response.text();
  if (response.status !== 202) throw new Error(`events were refused with ${response.status}: ${answer}`);
}

export function grpcSender({ atEnd }: Lab, address: string): Send {
  const service = loadSync(join(packageRoot(), 'proto/health_event.proto'))[SERVICE] as ServiceDefinition;
  const { path, requestSerialize, responseDeserialize } = service.HealthEventOccurredV1!;
  const client = new Client(address, credentials.createInsecure(), {
    'grpc.enable_http_proxy': 0,
    'grpc.service_config': JSON.stringify({
      methodConfig: [{ name: [{ service: SERVICE }], retryPolicy: RETRY_POLICY }],
    }),
  });
  atEnd(() => client.close());
  return (events) =>
    new Promise((resolve, reject) => {
      const request = { version: 1, events: events.map(onTheWire) };
      client.makeUnaryRequest(path, requestSerialize, responseDeserialize, request, (error, answer) =>
        error ? reject(error) : resolve(answer),
      );
    });
}

function onTheWire({ generatedTimestamp: stamp, ...event }: SandboxEvent) {
  return { ...event, processingStrategy: 'EXECUTE_REMEDIATION', generatedTimestamp: stamp && splitStamp(stamp) };
}
