import type { z } from 'zod';
import { flag, section } from '../fields.js';
import type { AuthSettings } from './auth.js';
import { isLocal, type Address } from './connections.js';
import { endpointKeys } from './providers.js';

export const api = section({
  enabled: flag.prefault(false).describe('Whether workers serve the API and the console, on listen.http.'),
  proxy: endpointKeys.url
    .refine((url) => /^https:/i.test(url), 'must be an https URL, since the proxy stands in for auth.tls')
    .optional()
    .describe('The URL at which people reach them, if a proxy in front ends TLS.'),
  temporalUi: endpointKeys.url.optional().describe('The URL of the Temporal UI, to which the console then links.'),
});

export type ApiSettings = z.output<typeof api>;

interface Exposure {
  api: ApiSettings;
  auth?: AuthSettings;
  listen: { http: Address };
}

/** Why an API that is enabled is still not served, if so. Repairs go on without it. */
export function whyUnsafe({ api, auth, listen }: Exposure): string | undefined {
  if (!api.enabled || (isLocal(listen.http) && !api.proxy)) return undefined;
  const lacking = [
    ...(auth?.mode === 'token' ? [] : ['auth.mode: token']),
    ...((auth?.tls ?? api.proxy) ? [] : ['either auth.tls or api.proxy']),
  ];
  if (lacking.length === 0) return undefined;
  return `the API and the console are not served, since beyond loopback they need ${lacking.join(', and ')}`;
}
