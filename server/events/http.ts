import type { FastifyError, FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { parseEvents } from '../../ingest/parse/events.js';
import { BadEvents, LIMITS, tooManyBytes } from '../../ingest/parse/limits.js';
import { log } from '../../platform/telemetry/log.js';
import { metrics } from '../../platform/telemetry/metrics.js';
import type { Authenticator } from '../auth/authenticator.js';
import { Refusal, type Sender } from '../auth/sender.js';
import type { Intake } from './intake.js';

/** `POST /v1/events`. */
export function routeEvents(app: FastifyInstance, intake: Intake, authenticator: Authenticator): void {
  // Senders use every content type, curl's default included.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, body, done) => done(null, body));
  app.decorateRequest('sender', null);

  app.post<{ Body?: Buffer }>('/v1/events', {
    bodyLimit: LIMITS.batchBytes,

    // All this comes before the body is read.
    async onRequest(request, reply) {
      // Otherwise any web page could have its visitor's browser post a fault to a port on loopback.
      if (request.headers.origin !== undefined) throw new Refusal(403, 'requests from a browser are not accepted');
      request.setDecorator('sender', await authenticator.identify(request.headers.authorization));
      const bytes = Math.min(Number(request.headers['content-length'] ?? LIMITS.batchBytes / 16), LIMITS.batchBytes);
      // A caller that hung up meanwhile would never give its room back.
      if (!request.socket.destroyed) reply.raw.once('close', intake.reserve(bytes));
    },

    async handler(request, reply) {
      const sender = request.getDecorator<Sender>('sender');
      const events = parseEvents(request.body ?? Buffer.alloc(0), sender.ownNode);
      return reply.code(202).send(await intake.store(sender, events, request.headers['idempotency-key']?.toString()));
    },

    errorHandler(error, request, reply) {
      answerError(error, request, reply);
      metrics.refusedBatches.inc({ status: reply.statusCode });
    },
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
  if (statusCode === 413) return { status: 413, error: tooManyBytes().message };
  if (statusCode >= 500) log.warn({ job: 'http' }, message);
  return { status: statusCode < 500 ? statusCode : 503, error: message };
}
