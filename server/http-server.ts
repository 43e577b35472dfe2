import { fastify, type FastifyInstance } from 'fastify';
import type { Server } from 'node:tls';
import type { Address } from '../config/sections/connections.js';
import { messageOf } from '../core/text.js';
import { viewOf } from '../core/view.js';
import { batched } from '../platform/batched.js';
import { readPlaces, withPlaces } from '../platform/store/places.js';
import type { Store } from '../platform/store/store.js';
import { registry } from '../platform/telemetry/metrics.js';
import type { Authenticator } from './auth/authenticator.js';
import type { Certificate } from './auth/certificate.js';
import { checkNode, Refusal } from './auth/sender.js';
import { BACKLOG } from './connection-limit.js';
import { answerError } from './events/http.js';
import { refreshGauges } from './gauges.js';

/** The routes that every role has. `checkReady` throws while the process cannot do its job. */
export function createHttpServer(
  store: Store,
  checkReady: () => Promise<void>,
  authenticator: Authenticator,
  certificate: Certificate | undefined,
): FastifyInstance {
  const app = fastify({
    requestTimeout: 60_000,
    routerOptions: { maxParamLength: 253 },
    ...(certificate && { https: certificate.pair }),
  });
  certificate?.keepCurrent(app.server as unknown as Server);
  app.setErrorHandler(answerError);
  // These need no token, so callers share the work. A flood of them is then one query at a time.
  const sharedCheck = shared(checkReady);
  const scrape = shared(() => refreshGauges(store).then(() => registry.metrics()));
  const places = shared(() => readPlaces(store.fleet));
  app.get('/healthz', () => 'ok\n');
  app.get('/readyz', (_request, reply) =>
    sharedCheck().then(
      () => 'ok\n',
      (error) => reply.code(503).send(`${messageOf(error)}\n`),
    ),
  );
  app.get('/metrics', async (_request, reply) => reply.type(registry.contentType).send(await scrape()));
  app.get<{ Params: { name: string } }>('/v1/nodes/:name', async ({ params, headers, ip: address }, reply) => {
    const hangUp = new AbortController();
    reply.raw.once('close', () => hangUp.abort(new Refusal(400, 'the request was cut off')));
    checkNode(await authenticator.identify(headers.authorization, { address }), params.name);
    const { ledger } = await store.ledgers.read(params.name, { onlooker: hangUp.signal });
    const [placed = ledger] = await withPlaces([ledger], places);
    return viewOf(placed, Date.now());
  });
  return app;
}

function shared<Answer>(work: () => Promise<Answer>): () => Promise<Answer | undefined> {
  const run = batched(async (callers: undefined[]) => {
    const answer = await work();
    return callers.map(() => answer);
  }, Infinity);
  return () => run(undefined);
}

export async function listen(app: FastifyInstance, { host, port }: Address): Promise<string> {
  try {
    return await app.listen({ host, port, backlog: BACKLOG });
  } catch (error) {
    throw new Error(`cannot listen on ${host}:${port} (listen.http): ${messageOf(error)}`, { cause: error });
  }
}
