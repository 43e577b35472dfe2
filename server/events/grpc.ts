import { status, type handleUnaryCall, type Metadata, type Server, type ServerUnaryCall } from '@grpc/grpc-js';
import { loadSync, type MethodDefinition, type ServiceDefinition } from '@grpc/proto-loader';
import { join } from 'node:path';
import type { IncomingEvent } from '../../core/event.js';
import { clip, messageOf } from '../../core/text.js';
import { BadEvents, LIMITS, tooManyEvents } from '../../ingest/parse/limits.js';
import { parseWireEvent } from '../../ingest/parse/wire.js';
import { packageRoot } from '../../platform/package-root.js';
import { metrics } from '../../platform/telemetry/metrics.js';
import { Refusal, type Sender } from '../auth/sender.js';
import type { Intake } from './intake.js';

export const SERVICE = 'datamodels.PlatformConnector';

type Identify = (authorization: string | undefined) => Promise<Sender>;

/** NVSentinel's monitors send a batch again after UNAVAILABLE, and drop it after the others. */
const CODES = {
  400: status.INVALID_ARGUMENT,
  401: status.UNAUTHENTICATED,
  403: status.PERMISSION_DENIED,
  413: status.INVALID_ARGUMENT,
  503: status.UNAVAILABLE,
};

const definitions = loadSync(join(packageRoot(), 'proto/health_event.proto'), { keepCase: true, longs: String });
const method = (definitions[SERVICE] as ServiceDefinition).HealthEventOccurredV1 as MethodDefinition<
  { events?: unknown[] },
  object
>;

/** `HealthEventOccurredV1`. */
export function serveEvents(server: Server, intake: Intake, identify: Identify): void {
  async function receive({ request, metadata }: ServerUnaryCall<Buffer, object>): Promise<void> {
    const sender = await identify(header(metadata, 'authorization'));
    const free = intake.reserve(request.length);
    try {
      await intake.store(sender, decode(request, sender), header(metadata, 'idempotency-key'));
    } finally {
      free();
    }
  }

  const handler: handleUnaryCall<Buffer, object> = (call, answer) => {
    receive(call).then(
      () => answer(null, {}),
      (error: unknown) => {
        const refused = error instanceof Refusal || error instanceof BadEvents ? error.status : 503;
        metrics.refusedBatches.inc({ status: refused });
        answer({ code: CODES[refused], details: clip(messageOf(error), 1000) });
      },
    );
  };
  // The request stays bytes until its sender is known.
  server.register(method.path, handler, method.responseSerialize, (bytes) => bytes, 'unary');
}

function header(metadata: Metadata, name: string): string | undefined {
  const values = metadata.get(name);
  return values.length > 0 ? values.join(', ') : undefined;
}

function decode(request: Buffer, sender: Sender): IncomingEvent[] {
  let events: unknown[];
  try {
    events = method.requestDeserialize(request).events ?? [];
  } catch (error) {
    throw new Refusal(400, `the request is not a datamodels.HealthEvents message: ${messageOf(error)}`);
  }
  if (events.length > LIMITS.batchEvents) throw tooManyEvents();
  return events.map((event, index) => parseWireEvent(event, index, sender.ownNode));
}
