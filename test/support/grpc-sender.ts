import { join } from 'node:path';
import { Client, credentials } from '@grpc/grpc-js';
import { loadSync, type ServiceDefinition } from '@grpc/proto-loader';
import { splitStamp } from '../../core/stamp.js';
import type { SandboxEvent } from '../../tools/sandbox/cluster/index.js';
import { packageRoot } from '../../tools/sandbox/servers/index.js';

/** Sends the events in one call, and waits for its answer. */
export type Send = (events: SandboxEvent[]) => Promise<unknown>;

const SERVICE = 'datamodels.PlatformConnector';
/** Monitors send a batch again after UNAVAILABLE. */
const RETRY_POLICY = {
  retryableStatusCodes: ['UNAVAILABLE'],
  maxAttempts: 5,
  initialBackoff: '0.5s',
  maxBackoff: '5s',
  backoffMultiplier: 2,
};

/** Sends as a monitor does, to Lazaret or to NVSentinel's connector. */
export function grpcSender({ atEnd }: { atEnd: (cleanup: () => unknown) => unknown }, address: string): Send {
  const service = loadSync(join(packageRoot(), 'proto/health_event.proto'))[SERVICE] as ServiceDefinition;
  const { path, requestSerialize, responseDeserialize } = service.HealthEventOccurredV1!;
  const client = new Client(address, credentials.createInsecure(), {
    'grpc.enable_http_proxy': 0,
    'grpc.max_reconnect_backoff_ms': 1000,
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
  return { processingStrategy: 'EXECUTE_REMEDIATION', ...event, generatedTimestamp: stamp && splitStamp(stamp) };
}
