import http from 'node:http';
import https from 'node:https';
import { json } from 'node:stream/consumers';

export interface Answer {
  status?: number;
  headers: http.IncomingHttpHeaders;
  /** Undefined unless the body is JSON. */
  reply?: unknown;
}

/** Node.js would quote a header that it cannot send. */
export function bearer(token: string | undefined, refusal: (message: string) => Error): Record<string, string> {
  if (token && !/^[\x21-\x7e]+$/.test(token)) throw refusal('the token must be one word of ASCII characters');
  return token ? { authorization: `Bearer ${token}` } : {};
}

/** Not `fetch`, which cannot be told whom to trust. It follows no redirect, so a token goes nowhere else. */
export async function exchange(
  url: URL,
  options: https.RequestOptions,
  body: string | Uint8Array,
  deadlineMs: number,
): Promise<Answer> {
  const signal = AbortSignal.timeout(deadlineMs);
  const response = await new Promise<http.IncomingMessage>((resolve, reject) => {
    const transport = url.protocol === 'https:' ? https : http;
    transport
      .request(url, { ...options, signal }, resolve)
      .on('error', reject)
      .end(body);
  }).catch((error: NodeJS.ErrnoException) => {
    throw new Error(`cannot reach Lazaret at ${url.origin}: ${error.message || error.code}`);
  });
  return { status: response.statusCode, headers: response.headers, reply: await json(response).catch(() => undefined) };
}
