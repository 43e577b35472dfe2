import type { IncomingHttpHeaders } from 'node:http';
import { OperationError } from '../../client/errors.js';
import type { Config } from '../../config/schema.js';
import { isLocal } from '../../config/sections/connections.js';

/** Refuses what a page of another site has made its visitor's browser send. Other programs send none of these signs. */
export function requireOwnSite(headers: IncomingHttpHeaders, { api, auth }: Pick<Config, 'api' | 'auth'>): void {
  const { host = '', origin, 'sec-fetch-site': site = 'none' } = headers;
  const own = urlOf(`${auth?.tls ? 'https' : 'http'}://${host}`);
  // Any site can have its own name resolve to 127.0.0.1, and is then of our origin. It still has no token.
  if (auth?.mode !== 'token' && !isLocal({ host: own?.hostname.replace(/^\[|\]$/g, '') ?? '', port: 0 })) {
    throw new OperationError('forbidden', 'without tokens, the API answers only as localhost or a loopback address');
  }
  const origins = [own?.origin, urlOf(api.proxy ?? '')?.origin];
  if ((origin !== undefined && !origins.includes(origin)) || (site !== 'none' && site !== 'same-origin')) {
    throw new OperationError(
      'forbidden',
      "requests from another site's page are refused; behind a proxy, set api.proxy",
    );
  }
}

function urlOf(text: string): URL | undefined {
  return URL.canParse(text) ? new URL(text) : undefined;
}
