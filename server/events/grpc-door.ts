import {
  ServerInterceptingCall,
  status,
  type Metadata,
  type ServerInterceptor,
  type StatusObject,
} from '@grpc/grpc-js';
import type { ServerHttp2Stream } from 'node:http2';
import { clip, messageOf } from '../../core/text.js';
import { BadEvents } from '../../ingest/parse/limits.js';
import { Refusal, type Sender } from '../auth/sender.js';
import type { Intake } from './intake.js';
import { noteRefusal } from './refusals.js';
import type { Upload } from './upload.js';

export type Identify = (authorization: string | undefined, address: string) => Promise<Sender>;

/** The library shows a message only once it is whole. To count its bytes as they arrive takes these private fields. */
interface RawCall {
  stream: ServerHttp2Stream;
  incomingEncoding: string;
}

/** NVSentinel's monitors send a batch again after UNAVAILABLE, and drop it after the others. */
const CODES = {
  400: status.INVALID_ARGUMENT,
  401: status.UNAUTHENTICATED,
  403: status.PERMISSION_DENIED,
  413: status.INVALID_ARGUMENT,
  503: status.UNAVAILABLE,
};
const HEALTH = '/grpc.health.v1.Health/';
const PROBER: Sender = { name: 'a health probe', nodes: [], mayForce: false };
const MAX_PROBE_BYTES = 1024;
const UPLOAD = 'lazaret.upload';

/** Judges each call by its headers before any of its message is read, and has it take room as that arrives. */
export function door(intake: Intake, identify: Identify): ServerInterceptor {
  return ({ path }, call) => {
    const { stream, incomingEncoding } = call as unknown as RawCall;
    const address = call.getConnectionInfo().remoteAddress ?? '';
    const isProbe = path.startsWith(HEALTH);

    function turnAway(error: unknown): void {
      if (stream.closed) return;
      call.sendStatus(statusFor(error, address));
      // The library would go on reading for as long as the caller sends.
      setImmediate(() => stream.close());
    }

    async function admit(metadata: Metadata): Promise<void> {
      // A few kilobytes would unpack to megabytes that have no room.
      if (incomingEncoding !== 'identity') throw new Refusal(400, 'the request is compressed; send it as it is');
      const upload = await intake.admit(address, async () =>
        isProbe ? PROBER : identify(header(metadata, 'authorization'), address),
      );
      if (stream.destroyed) upload.abandon();
      upload.refused.throwIfAborted();
      upload.refused.addEventListener('abort', () => turnAway(upload.refused.reason));
      stream.once('close', () => upload.abandon()).once('end', () => upload.finish());
      stream.prependListener('data', (piece: Buffer) => {
        upload.take(piece.length);
        if (isProbe && upload.bytes > MAX_PROBE_BYTES) upload.refuse(new Refusal(413, 'the request is too large'));
      });
      metadata.setOpaque(UPLOAD, upload);
    }

    return new ServerInterceptingCall(call, {
      start: (listen) =>
        listen({ onReceiveMetadata: (metadata, next) => void admit(metadata).then(() => next(metadata), turnAway) }),
    });
  };
}

export function uploadOf(metadata: Metadata): Upload {
  return metadata.getOpaque(UPLOAD) as Upload;
}

export function header(metadata: Metadata, name: string): string | undefined {
  const values = metadata.get(name);
  return values.length > 0 ? values.join(', ') : undefined;
}

/** Counts and logs the refusal too. */
export function statusFor(error: unknown, address: string | undefined): Pick<StatusObject, 'code' | 'details'> {
  const refused = error instanceof Refusal || error instanceof BadEvents ? error.status : 503;
  noteRefusal(refused, address, error);
  return { code: CODES[refused], details: clip(messageOf(error), 1000) };
}
