import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { stringify } from 'yaml';

export interface Credentials {
  kubeconfig: string;
  tokenFile: string;
  serviceAccountKey: string;
  /** The API server writes its self-signed certificate here, and the kubeconfig trusts only that. */
  certDir: string;
}

export async function writeCredentials(dir: string, apiServerUrl: string): Promise<Credentials> {
  const certDir = join(dir, 'pki');
  const kubeconfig = join(dir, 'kubeconfig');
  const tokenFile = join(certDir, 'tokens.csv');
  const serviceAccountKey = join(certDir, 'service-account.key');
  const token = randomBytes(32).toString('hex');
  const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  const cluster = { server: apiServerUrl, 'certificate-authority': join(certDir, 'apiserver.crt') };

  await rm(certDir, { recursive: true, force: true });
  await mkdir(certDir, { mode: 0o700 });
  await writeSecret(tokenFile, `${token},admin,admin,system:masters\n`);
  await writeSecret(serviceAccountKey, privateKey.export({ type: 'sec1', format: 'pem' }));
  await writeKubeconfig(kubeconfig, cluster, token);
  return { kubeconfig, tokenFile, serviceAccountKey, certDir };
}

export function writeKubeconfig(file: string, cluster: object, token: string): Promise<void> {
  const config = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: 'sandbox', cluster }],
    users: [{ name: 'sandbox', user: { token } }],
    contexts: [{ name: 'sandbox', context: { cluster: 'sandbox', user: 'sandbox' } }],
    'current-context': 'sandbox',
  };
  return writeSecret(file, stringify(config));
}

async function writeSecret(file: string, content: string | Buffer): Promise<void> {
  // The mode applies only to a new file.
  await rm(file, { force: true });
  await writeFile(file, content, { mode: 0o600 });
}
