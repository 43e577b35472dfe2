/** The X.509 files of their Secret, which has the key apart from the certificate, and which cert-manager renews. */
import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createSecureContext, type SecureContext } from 'node:tls';
import { ConfigError } from '../../config/errors.js';
import type { TheirStoreSettings } from '../../config/sections/neighbours.js';
import { messageOf } from '../../core/text.js';
import { failureLog } from '../../platform/telemetry/failure-log.js';

type Files = NonNullable<TheirStoreSettings['tls']>;

/**
 * Reads the files anew for each connection, which the driver's own options do not. Files that do not work, as between
 * the writes of a renewal, leave the last good ones in use.
 */
export function renewingContext(files: Files): SecureContext {
  const report = failureLog('NVSentinel store');
  let latest = contextOf(files);
  return {
    get context(): unknown {
      try {
        latest = contextOf(files);
      } catch (error) {
        report(error);
      }
      return latest.context as unknown;
    },
  };
}

/** The name is as MongoDB has its users. */
export function clientCertificate({ certFile }: Files): { user: string; expiresAt: number } | undefined {
  if (!certFile) return undefined;
  const { subject, validTo } = new X509Certificate(readFileSync(certFile));
  return { user: subject.split('\n').reverse().join(','), expiresAt: Date.parse(validTo) };
}

function contextOf({ certFile, keyFile, caFile }: Files): SecureContext {
  const [cert, key, ca] = [readPem('certFile', certFile), readPem('keyFile', keyFile), readPem('caFile', caFile)];
  try {
    return createSecureContext({ cert, key, ca });
  } catch (error) {
    throw new ConfigError(`nvsentinel.store.tls: cannot use ${certFile} with ${keyFile}: ${messageOf(error)}`);
  }
}

function readPem(setting: keyof Files, file: string | undefined): string | undefined {
  try {
    const text = file && readFileSync(file, 'utf8');
    if (text?.includes('-----BEGIN ') === false) throw new Error(`${file} holds no PEM`);
    return text;
  } catch (error) {
    throw new ConfigError(`nvsentinel.store.tls.${setting}: ${messageOf(error)}`);
  }
}
