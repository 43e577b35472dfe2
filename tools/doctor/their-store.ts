import { MongoServerError, MongoServerSelectionError } from 'mongodb';
import type { TheirStoreSettings } from '../../config/sections/neighbours.js';
import { timeText } from '../../core/duration.js';
import { messageOf } from '../../core/text.js';
import { clientCertificate } from '../../nvsentinel/store/certificates.js';
import { openTheirStore, type TheirStore } from '../../nvsentinel/store/their-store.js';
import { check, fail, ok, warn, type Finding, type Verdict } from './finding.js';
import { refuseIfOld } from './versions.js';

/** Their chart has it renewed 15 days before its end. */
const STALE_MS = 14 * 24 * 3_600_000;
const RENEW = 'if it is a copy of their Secret, copy that again';
const [USER_NOT_FOUND, UNAUTHORIZED, AUTHENTICATION_FAILED] = [11, 13, 18];

/** By the driver's or the system's words. The first that fits is taken. */
const REMEDIES: [RegExp, string][] = [
  [
    /ENOTFOUND|EAI_AGAIN/,
    'the host is mongodb-headless with Bitnami, and mongodb-rs0 with Percona, and is known only inside the cluster',
  ],
  [/altnames/, 'their certificates have only whole names, such as mongodb-headless.nvsentinel.svc.cluster.local'],
  [
    /self.signed|unable to (verify|get)|certificate signature/,
    'nvsentinel.store.tls.caFile must be the ca.crt of their Secret',
  ],
  [
    /alert|closed|ECONNRESET|EPIPE/,
    'their MongoDB wants TLS and a client certificate from its own CA; see nvsentinel.store.tls',
  ],
  [
    /timed out/,
    "their NetworkPolicy admits only their namespace; see nvsentinel.store.networkPolicy in Lazaret's chart",
  ],
];

export function examineTheirStore(settings: TheirStoreSettings): Promise<Finding> {
  return check("NVSentinel's store", async () => {
    const theirs = openTheirStore(settings);
    try {
      const { user, expiresAt = Infinity } = (settings.tls && clientCertificate(settings.tls)) ?? {};
      if (expiresAt < Date.now()) return fail(`the client certificate expired at ${timeText(expiresAt)}; ${RENEW}`);
      const verdict = await follow(theirs).catch((error: unknown) => fail(explain(error, user)));
      const isStale = verdict.result === 'ok' && expiresAt < Date.now() + STALE_MS;
      return isStale ? warn(`the client certificate expires at ${timeText(expiresAt)}; ${RENEW}`) : verdict;
    } finally {
      await theirs.close();
    }
  });
}

/** Opening a change stream takes both a replica set and the right to read it. */
async function follow({ events }: TheirStore): Promise<Verdict> {
  await events.watch([], { maxAwaitTimeMS: 1 }).tryNext();
  const { version } = await events.db.admin().buildInfo();
  return refuseIfOld("NVSentinel's MongoDB", String(version)) ?? ok(`${events.namespace} can be followed`);
}

function explain(error: unknown, user: string | undefined): string {
  // The driver tells of one member, or only of its own timeout.
  const members = error instanceof MongoServerSelectionError ? [...(error.reason?.servers.values() ?? [])] : [];
  const cause = members.find((member) => member.error)?.error?.message ?? messageOf(error);
  const code = error instanceof MongoServerError ? Number(error.code) : undefined;
  if (user && (code === USER_NOT_FOUND || code === AUTHENTICATION_FAILED)) {
    return `${cause}; their MongoDB must have the user ${user}, and their chart makes one for mongo-app-client-cert-secret`;
  }
  if (code === UNAUTHORIZED) return `${cause}; it takes a user that may read nvsentinel.store.database`;
  return [cause, REMEDIES.find(([pattern]) => pattern.test(cause))?.[1]].filter(Boolean).join('; ');
}
