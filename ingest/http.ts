import type { FastifyError, FastifyInstance, FastifyReply } from 'fastify';
import { messageOf } from '../core/text.js';
import { metrics } from '../telemetry/metrics.js';
import { failureLog } from '../telemetry/repeat.js';
import type { Dispatcher } from './dispatcher.js';
import { BadEvents, LIMITS, parseEvents } from './parse.js';

const MAX_BYTES_IN_FLIGHT = 4 * LIMITS.batchBytes;
const IDEMPOTENCY_KEY = /^[\w.:-]{1,128}$/;

/** `POST /v1/events`. */
export function routeEvents(app: FastifyInstance, dispatcher: Dispatcher): void {
  const report = failureLog('journal');
  let bytesInFlight = 0;

  // Senders use every content type, curl's default included.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, body, done) => done(null, body));

  app.post<{ Body?: Buffer }>('/v1/events', {
    bodyLimit: LIMITS.batchBytes,

    onRequest(request, reply, proceed) {
      // Otherwise any web page could have its visitor's browser post a fault to a port on loopback.
      if (request.headers.origin !== undefined) return refuse(reply, 403, 'requests from a browser are not accepted');
      const bytes = Math.min(Number(request.headers['content-length'] ?? LIMITS.batchBytes / 16), LIMITS.batchBytes);
      if (dispatcher.overloaded || bytesInFlight + bytes > MAX_BYTES_IN_FLIGHT)
        return refuse(reply, 503, 'overloaded; try again');
      bytesInFlight += bytes;
      reply.raw.once('close', () => (bytesInFlight -= bytes));
      proceed();
    },

    async handler(request, reply) {
      const key = request.headers['idempotency-key']?.toString();
      if (key !== undefined && !IDEMPOTENCY_KEY.test(key)) {
        throw new BadEvents(400, 'Idempotency-Key must be 1 to 128 letters, digits or . _ : -');
      }
      const events = parseEvents(request.body ?? Buffer.alloc(0));
      const stored = await dispatcher.accept(events, key);
      return reply.code(202).send({ accepted: events.length, repeats: events.length - stored });
    },

    errorHandler(error: FastifyError, _request, reply) {
      if (error instanceof BadEvents)
        return refuse(reply, error.status, error.message, { index: error.index, field: error.field });
      if (error.statusCode === 413)
        return refuse(reply, 413, `the batch is larger than ${LIMITS.batchBytes / 2 ** 20} MiB; send it in parts`);
      if (error.statusCode !== undefined && error.statusCode < 500)
        return refuse(reply, error.statusCode, error.message);
      report(error);
      refuse(reply, 503, `cannot store events in MongoDB: ${messageOf(error)}`);
    },
  });
}

function refuse(reply: FastifyReply, status: number, error: string, details?: object): void {
  metrics.refusedBatches.inc({ status });
  if (status === 503) reply.header('Retry-After', '1');
  reply.code(status).send({ error, ...details });
}
