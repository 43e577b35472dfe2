import type { InputOf, ResultOf } from '../../../client/operations/index.js';
import { requestFor } from '../../../core/api-request.js';
import { ROUTES, type RouteName } from './routes.js';

export type { InputOf, ResultOf };

const TOKEN = 'lazaret.token';
const PATIENCE_MS = { GET: 20_000, POST: 60_000 };

class ApiError extends Error {
  constructor(
    /** 0 if there was no answer. */
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): boolean {
  return error instanceof ApiError && statuses.includes(error.status);
}

/** It is kept for this tab alone, and is sent in a header that no other site can make the browser add. */
export const token = {
  get: (): string | null => sessionStorage.getItem(TOKEN),
  set: (value: string): void => sessionStorage.setItem(TOKEN, value),
  forget: (): void => sessionStorage.removeItem(TOKEN),
};

export async function call<Name extends RouteName>(name: Name, input: InputOf<Name>): Promise<ResultOf<Name>> {
  const [method, template] = ROUTES[name].split(' ') as [keyof typeof PATIENCE_MS, string];
  const { path, body } = requestFor({ method, path: template }, input);
  const bearer = token.get();
  const response = await fetch(new URL(`/api/v1${path}`, location.href), {
    method,
    headers: {
      'content-type': 'application/json',
      // Only a server without tokens takes this name.
      ...(bearer ? { authorization: `Bearer ${bearer}` } : { 'lazaret-by': 'console' }),
    },
    body: method === 'POST' ? body : undefined,
    signal: AbortSignal.timeout(PATIENCE_MS[method]),
  }).catch(() => undefined);
  if (!response) throw new ApiError(0, 'Lazaret does not answer');

  const answer = (await response.json().catch(() => undefined)) as { error?: string } | undefined;
  if (response.ok && answer) return answer as ResultOf<Name>;
  const otherwise = `the answer was ${response.status}, and did not come from Lazaret`;
  throw new ApiError(answer?.error ? response.status : 0, answer?.error ?? otherwise);
}
