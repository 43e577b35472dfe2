import type { FastifyError, FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { readEvents } from '../../ingest/parse/events.js';
import { BadEvents, LIMITS, tooManyBytes } from '../../ingest/parse/limits.js';
import { log } from '../../platform/telemetry/log.js';
import type { Authenticator } from '../auth/authenticator.js';
import { Refusal } from '../auth/sender.js';
import type { Intake } from './intake.js';
import { noteRefusal } from './refusals.js';
import { inRequestSpan } from './request-span.js';
import type { Upload } from './upload.js';

/** Stores what has been posted, and gives the answer's body. `body` hands over the bytes, once. */
export type Reception = (upload: Upload, body: () => Buffer, headers: IncomingHttpHeaders) => Promise<object>;

/** Small pieces cost more memory than their bytes do. */
const JOINED_AT_ONCE = 1024;

/** `POST /v1/events`. */
export function receiveEvents(intake: Intake): Reception {
  return (upload, body, headers) =>
    intake.store(upload, () => readEvents(body(), upload.sender.ownNode), headers['idempotency-key']?.toString());
}

/** The paths that take events, each with its own format. They share one authentication and one room. */
export function routeEvents(
  app: FastifyInstance,
  intake: Intake,
  authenticator: Authenticator,
  receptions: Record<string, Reception>,
): void {
  // Senders use every content type, curl's default included. The handler reads the body, once it knows the sender.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', (_request, _body, done) => done(null));

  for (const [path, receive] of Object.entries(receptions)) {
    app.post(path, { errorHandler: refuseBatch }, async ({ headers, raw, ip: address }, reply) => {
      // Otherwise any web page could have its visitor's browser post a fault to a port on loopback.
      if (headers.origin !== undefined) throw new Refusal(403, 'requests from a browser are not accepted');
      const upload = await intake.admit(address, () => authenticator.identify(headers.authorization, { address }));
      const receipt = await inRequestSpan(`POST ${path}`, upload, headers.traceparent?.toString(), async () => {
        const pieces = await readBody(raw, upload);
        return receive(upload, () => Buffer.concat(pieces.splice(0)), headers);
      });
      return reply.code(202).send(receipt);
    });
  }
}

function refuseBatch(error: FastifyError, request: FastifyRequest, reply: FastifyReply): void {
  // The rest of any other body is skipped, so that its sender gets to read the answer. This one may have no end.
  if (!request.raw.complete && request.headers['transfer-encoding']) reply.header('Connection', 'close');
  answerError(error, request, reply);
  noteRefusal(reply.statusCode, request.ip, error);
}

function readBody(request: IncomingMessage, upload: Upload): Promise<Buffer[]> {
  if (Number(request.headers['content-length']) > LIMITS.batchBytes) upload.refuse(tooManyBytes());
  if (request.destroyed) upload.abandon();
  upload.refused.throwIfAborted();
  const pieces: Buffer[] = [];
  let loose = 0;
  const take = (piece: Buffer): void => {
    pieces.push(piece);
    upload.take(piece.length);
    if (++loose === JOINED_AT_ONCE) {
      pieces.push(Buffer.concat(pieces.splice(-JOINED_AT_ONCE)));
      loose = 0;
      upload.joined();
    }
    if (upload.bytes > LIMITS.batchBytes) upload.refuse(tooManyBytes());
  };
  return new Promise((resolve, reject) => {
    upload.refused.addEventListener('abort', () => {
      request.off('data', take);
      pieces.length = 0;
      reject(upload.refused.reason as Error);
    });
    request.on('data', take).once('end', () => resolve(pieces));
    request.once('close', () => request.readableEnded || upload.abandon());
  });
}

export function answerError(error: FastifyError, _request: FastifyRequest, reply: FastifyReply): void {
  const { status, ...body } = explain(error);
  if (status === 401) reply.header('WWW-Authenticate', 'Bearer');
  if (status === 503) reply.header('Retry-After', '1');
  reply.code(status).send(body);
}

function explain(error: FastifyError): { status: number; error: string; index?: number; field?: string } {
  const { message, statusCode = 500 } = error;
  if (error instanceof BadEvents)
    return { status: error.status, error: message, index: error.index, field: error.field };
  if (error instanceof Refusal) return { status: error.status, error: message };
  if (statusCode >= 500) log.warn({ job: 'http' }, message);
  return { status: statusCode < 500 ? statusCode : 503, error: message };
}
