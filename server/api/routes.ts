import type { FastifyError, FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { unescape } from 'node:querystring';
import type { Installation } from '../../client/context.js';
import { asOperationError, OperationError, STATUS_OF, type ErrorCode } from '../../client/errors.js';
import { API_ROOT, OPERATIONS } from '../../client/operations/index.js';
import type { Operation } from '../../client/operations/operation.js';
import { noteRefusal, perform, type Call } from '../../client/perform.js';
import { BY_HEADER, WARNING_HEADER } from '../../client/remote.js';
import type { Config } from '../../config/schema.js';
import type { Caller } from '../../core/roles.js';
import { clip, printable } from '../../core/text.js';
import { packageManifest } from '../../platform/package-root.js';
import { failureLog } from '../../platform/telemetry/failure-log.js';
import type { Authenticator } from '../auth/authenticator.js';
import { Refusal } from '../auth/sender.js';
import { inputReader } from './input.js';
import { openApiDocument } from './openapi.js';
import { requireOwnSite } from './own-site.js';

export interface Api {
  installation: Installation;
  authenticator: Authenticator;
  config: Pick<Config, 'api' | 'auth'>;
}

/** Room for the preview of a release of a whole fleet. Only someone with a role gets to send a body. */
const MAX_BODY_BYTES = 4 * 2 ** 20;
const ANONYMOUS = 'anonymous';

const report = failureLog('api');

/** One route for each operation, and the document that describes them. */
export function routeApi(app: FastifyInstance, api: Api): void {
  const plugin = (scope: FastifyInstance): Promise<void> => {
    scope.removeAllContentTypeParsers();
    scope.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, body, done) => done(null, body));
    scope.addHook('onRequest', (_request, reply, done) => {
      reply.headers({ 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' });
      done();
    });
    scope.setErrorHandler((error: FastifyError, _request, reply) => answerError(reply, typedError(error)));
    scope.setNotFoundHandler((_request, reply) =>
      answerError(reply, new OperationError('not-found', `no such operation; see ${API_ROOT}/openapi.json`)),
    );
    const document = openApiDocument(packageManifest().version);
    scope.get('/openapi.json', ({ headers }) => {
      requireOwnSite(headers, api.config);
      return document;
    });
    for (const [name, operation] of OPERATIONS) routeOperation(scope, api, name, operation);
    return Promise.resolve();
  };
  void app.register(plugin, { prefix: API_ROOT });
}

/** Tells a client why this process has no API. */
export function routeNoApi(app: FastifyInstance, why: string): void {
  app.all(
    `${API_ROOT}/*`,
    { onRequest: (_request, reply) => void answerError(reply, new OperationError('not-found', why)) },
    () => undefined,
  );
}

function routeOperation(scope: FastifyInstance, api: Api, name: string, operation: Operation): void {
  const { installation } = api;
  const inputOf = inputReader(operation);
  const callers = new WeakMap<FastifyRequest, Caller>();
  const callOf = (request: FastifyRequest, reply: FastifyReply, written: object): Call => {
    const caller = { name: ANONYMOUS, verified: false, ...callers.get(request), address: request.ip ?? '' };
    const warnings: string[] = [];
    const warn = (text: string): void => {
      if (!caller.role) return report(text);
      warnings.push(encodeURIComponent(Buffer.from(clip(text, 500)).toString()));
      reply.header(WARNING_HEADER, warnings.join(', '));
    };
    return { name, operation, written, caller, warn };
  };
  scope.route({
    method: operation.method,
    url: operation.path.replace(/\{(\w+)\}/g, ':$1'),
    bodyLimit: MAX_BODY_BYTES,
    exposeHeadRoute: false,
    async onRequest(request) {
      const caller = await identify(request, api);
      callers.set(request, caller);
      if (!caller.role)
        throw new OperationError('forbidden', `${caller.name} has none of the roles viewer, operator and admin`);
    },
    handler: (request, reply) =>
      perform(installation, callOf(request, reply, inputOf(request))).catch((error: OperationError) =>
        answerError(reply, error),
      ),
    // For what is refused before it gets to `perform`, which keeps its own record.
    errorHandler(error, request, reply) {
      const call = callOf(request, reply, request.params as object);
      void noteRefusal(installation.store, call, typedError(error)).then((refusal) => answerError(reply, refusal));
    },
  });
}

async function identify({ headers, ip }: FastifyRequest, { authenticator, config }: Api): Promise<Caller> {
  requireOwnSite(headers, config);
  const claimed = clip(printable(unescape(headers[BY_HEADER]?.toString() ?? '')).trim(), 200);
  const caller = await authenticator.identifyOperator(headers.authorization, ip);
  return caller ?? { name: claimed || ANONYMOUS, role: 'admin', verified: false };
}

function typedError(error: FastifyError): OperationError {
  if (error instanceof OperationError) return error;
  const status = error instanceof Refusal ? error.status : error.statusCode;
  if (status === undefined) return asOperationError(error);
  const code = (Object.keys(STATUS_OF) as ErrorCode[]).find((one) => STATUS_OF[one] === status) ?? 'invalid';
  const tooLarge = `the body is larger than ${MAX_BODY_BYTES / 2 ** 20} MiB`;
  return new OperationError(code, code === 'too-large' ? tooLarge : error.message);
}

function answerError(reply: FastifyReply, { code, status, message }: OperationError): FastifyReply {
  if (status >= 500) report(message);
  if (code === 'unauthenticated') reply.header('WWW-Authenticate', 'Bearer');
  return reply.code(status).send({ code, error: message });
}
