import type { handleUnaryCall, Server } from '@grpc/grpc-js';
import {
  loadSync,
  type MessageTypeDefinition,
  type MethodDefinition,
  type ServiceDefinition,
} from '@grpc/proto-loader';
import { join } from 'node:path';
import protobuf from 'protobufjs/minimal.js';
import type { IncomingEvent } from '../../core/event.js';
import { messageOf } from '../../core/text.js';
import { LIMITS, tooLargeEvent, tooManyEvents } from '../../ingest/parse/limits.js';
import { parseWireEvent } from '../../ingest/parse/wire.js';
import { packageRoot } from '../../platform/package-root.js';
import { Refusal } from '../auth/sender.js';
import { header, statusFor, uploadOf } from './grpc-door.js';
import type { Intake, Receipt } from './intake.js';
import { inRequestSpan } from './request-span.js';

export const SERVICE = 'datamodels.PlatformConnector';

/** The field `events` of `HealthEvents`: number 2, with a length. */
const EVENT_TAG = (2 << 3) | 2;
/** Tags and lengths can make an event that is within the limit larger on the wire. */
const MAX_WIRE_EVENT_BYTES = 3 * LIMITS.eventBytes;

const definitions = loadSync(join(packageRoot(), 'proto/health_event.proto'), { keepCase: true, longs: String });
const method = (definitions[SERVICE] as ServiceDefinition).HealthEventOccurredV1 as MethodDefinition<object, object>;
const eventType = definitions['datamodels.HealthEvent'] as MessageTypeDefinition<object, object>;

/** `HealthEventOccurredV1`. The server must have the `door`. */
export function serveEvents(server: Server, intake: Intake): void {
  const handler: handleUnaryCall<Buffer, object> = (call, answer) => {
    const { request, metadata } = call;
    const upload = uploadOf(metadata);
    const store = (): Promise<Receipt> =>
      intake.store(upload, () => decode(request, upload.sender.ownNode), header(metadata, 'idempotency-key'));
    inRequestSpan(method.path.slice(1), upload, header(metadata, 'traceparent'), store).then(
      () => answer(null, {}),
      // The door answers for an upload that has lost its room.
      (error: unknown) => upload.refused.aborted || answer(statusFor(error, call.getPeer().replace(/:\d+$/, ''))),
    );
  };
  server.register(method.path, handler, method.responseSerialize, (bytes) => bytes, 'unary');
}

/** One event at a time, since the whole message could hold millions of tiny ones. */
function* decode(request: Buffer, ownNode: string | undefined): Generator<IncomingEvent> {
  const reader = protobuf.Reader.create(request);
  for (let index = 0; ; index++) {
    const bytes = asProtobuf(() => nextEvent(reader));
    if (!bytes) return;
    if (index === LIMITS.batchEvents) throw tooManyEvents();
    if (bytes.length > MAX_WIRE_EVENT_BYTES) throw tooLargeEvent(index);
    const event = asProtobuf(() => eventType.deserialize(bytes));
    yield parseWireEvent(event, index, ownNode);
  }
}

function nextEvent(reader: protobuf.Reader): Buffer | undefined {
  while (reader.pos < reader.len) {
    const tag = reader.uint32();
    if (tag === EVENT_TAG) return reader.bytes() as Buffer;
    reader.skipType(tag & 7);
  }
  return undefined;
}

function asProtobuf<Value>(read: () => Value): Value {
  try {
    return read();
  } catch (error) {
    throw new Refusal(400, `the request is not a datamodels.HealthEvents message: ${messageOf(error)}`);
  }
}
