import { z } from 'zod';
import { ROLES } from '../../core/roles.js';
import { choice, duration, flag, section, text, textThat } from '../fields.js';
import { objectName } from '../labels.js';
import { checkSecret, endpointKeys } from './providers.js';

export const NVSENTINEL_AUDIENCE = 'platform-connector.nvsentinel.nvidia.com';

const MAX_CACHE_MS = 10 * 60_000;

/** Also takes the user name that Kubernetes gives an account. */
const account = z.preprocess(
  (value) => (typeof value === 'string' ? value.trim().replace(/^system:serviceaccount:([^:]*):/, '$1/') : value),
  textThat((name) => /^[a-z0-9*?-]+\/[a-z0-9*?.-]+$/.test(name), 'namespace/name, with * and ? as wildcards'),
);

const serviceAccounts = section({
  ownNode: z.array(account).prefault(['nvsentinel/*']).describe('May speak for the node that their pod runs on.'),
  anyNode: z.array(account).prefault([]).describe('May speak for every node.'),
  force: z.array(account).prefault([]).describe('May also force a quarantine or a drain, and skip a drain.'),
  audiences: z.array(text).min(1).prefault(['lazaret', NVSENTINEL_AUDIENCE]).describe('A token must be for one.'),
  cacheFor: duration
    .refine((length) => length <= MAX_CACHE_MS, 'must be at most 10m')
    .prefault('1m')
    .describe('How long a good token is not checked again.'),
});

const staticToken = section({
  secretFile: endpointKeys.secretFile.describe('A file with one token a line. It is read again when it changes.'),
  secretEnv: endpointKeys.secretEnv.describe('The name of an environment variable that holds the token.'),
  role: choice(['sender', ...ROLES])
    .prefault('sender')
    .describe('A sender has no access to the API. Only it and an admin send events.'),
  nodes: z.array(text).min(1).prefault(['*']).describe('The nodes it may speak for, with * and ? as wildcards.'),
  force: flag.prefault(false).describe('Whether it may force a quarantine or a drain, and skip a drain.'),
})
  .superRefine(checkSecret)
  .refine(({ role, nodes }) => role === 'sender' || nodes.includes('*'), {
    path: ['nodes'],
    error: 'limits only a sender; any other role is for the whole fleet',
  })
  .refine(({ role, force }) => !force || role === 'sender' || role === 'admin', {
    path: ['force'],
    error: 'is for events, which only a sender and an admin send',
  });

export const auth = section({
  mode: choice(['none', 'token']).describe('With none, anyone who can connect may send events.'),
  tls: section({
    certFile: text.describe('The certificate chain, in PEM.'),
    keyFile: text.describe('Its private key, in PEM.'),
  })
    .optional()
    .describe('Turns TLS on for HTTP and for gRPC over TCP. The files are read again when they change.'),
  serviceAccounts: serviceAccounts.prefault({}).describe('Senders inside the cluster.'),
  staticTokens: z
    .record(text, staticToken)
    .prefault({})
    .describe('Senders outside the cluster, and operators, by name.'),
  socketNode: objectName.optional().describe('The node that callers on the Unix socket may speak for with no token.'),
}).refine(({ mode, staticTokens }) => mode === 'token' || Object.keys(staticTokens).length === 0, {
  path: ['mode'],
  error: 'is none, so staticTokens would guard nothing; set it to token',
});

export type AuthSettings = z.output<typeof auth>;

/** Whether any sender's token has to be checked with Kubernetes. */
export function reviewsTokens(settings: AuthSettings | undefined): boolean {
  if (settings?.mode !== 'token') return false;
  return settings.serviceAccounts.ownNode.length + settings.serviceAccounts.anyNode.length > 0;
}
