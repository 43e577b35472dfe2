import { requestFor } from '../core/api-request.js';
import { messageOf } from '../core/text.js';
import { OperationError, STATUS_OF, type ErrorCode } from './errors.js';
import { bearer, exchange } from './http.js';
import { API_ROOT, operationsOver, type Operations } from './operations/index.js';
import { readInput } from './operations/input.js';

export interface ServerOptions {
  /** The address of a worker's `listen.http`, or of a proxy in front of it. */
  server: string;
  /** A static token, or one of Kubernetes for the audience `lazaret`. A function is asked before each call. */
  token?: string | (() => string | Promise<string>);
  /** The certificates to trust, in PEM, in place of the system's. */
  ca?: string;
  /** Who is acting. Only a server without tokens takes your word for it. */
  by?: string;
  /** Takes what the server says beside an answer, such as a check that it could not make. */
  warn?: (text: string) => void;
}

/** Both are percent-encoded. */
export const BY_HEADER = 'lazaret-by';
export const WARNING_HEADER = 'lazaret-warning';

/** A release of thousands of nodes takes a while. */
const DEADLINE_MS = 5 * 60_000;

/** Calls the API. Nothing is sent twice, since an order whose answer is lost may have been carried out. */
export function connectApi({ server, token, ca, by, warn }: ServerOptions): Operations {
  const base = baseOf(server);
  return operationsOver(async (_name, operation, input) => {
    readInput(operation, input);
    const { path, body } = requestFor(operation, input);
    const headers = {
      ...authorization(typeof token === 'function' ? await token() : token),
      ...(by && { [BY_HEADER]: encodeURIComponent(by) }),
      ...(body && { 'content-type': 'application/json' }),
    };
    const options = { method: operation.method, path: base.path + path, headers, ca };
    const answer = await exchange(base.url, options, body, DEADLINE_MS).catch((cause: unknown) => {
      throw new OperationError('unavailable', messageOf(cause), { cause });
    });
    const warnings = String(answer.headers[WARNING_HEADER] ?? '').match(/[^,\s]+/g) ?? [];
    for (const warning of warnings) warn?.(decodeURIComponent(warning));
    if (answer.status === 200 && answer.reply !== undefined) return answer.reply;
    throw errorIn(answer, base.url.origin + base.path);
  });
}

/** People give the server's address, or that of the API or the console. */
function baseOf(server: string): { url: URL; path: string } {
  const url = /^https?:\/\//i.test(server) && URL.canParse(server) ? new URL(server) : undefined;
  if (!url) throw new OperationError('invalid', 'the server must be an http or https URL');
  if (url.username || url.password || url.search) {
    throw new OperationError(
      'invalid',
      "the server's URL must have no user, password or query; a token goes in a file",
    );
  }
  return { url, path: url.pathname.replace(/(\/api\/v1|\/ui)?\/?$/, API_ROOT) };
}

function authorization(token: string | undefined): Record<string, string> {
  return bearer(token, (message) => new OperationError('unauthenticated', message));
}

function errorIn({ status = 0, reply }: { status?: number; reply?: unknown }, api: string): OperationError {
  const { code, error } = (reply ?? {}) as { code?: ErrorCode; error?: string };
  if (code && Object.hasOwn(STATUS_OF, code)) return new OperationError(code, String(error));
  const hint = status >= 500 ? '' : ", and not as Lazaret's API does; give the address of a worker's listen.http";
  return new OperationError('unavailable', `${api} answered ${status}${hint}`);
}
