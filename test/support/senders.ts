import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { Kube } from '../../platform/kube/api.js';
import { pathOf, podPath } from '../../platform/kube/paths.js';
import { packageRoot } from '../../tools/sandbox/servers/index.js';
import { findTools } from './tools.js';
import { uniqueName } from './workloads.js';

export interface GrpcOptions {
  /** Without it the call is in plain text. */
  caFile?: string;
  headers?: string[];
  method?: string;
}

const run = promisify(execFile);
const PROTOS = [
  ['-import-path', join(packageRoot(), 'proto'), '-proto', 'health_event.proto'],
  ['-import-path', join(packageRoot(), 'node_modules/grpc-health-check/proto'), '-proto', 'health/v1/health.proto'],
].flat();

/** Calls with grpcurl, which shares no code with the server. `code` is the name of the gRPC status. */
export async function grpcCall(address: string, request: object, options: GrpcOptions = {}) {
  const { caFile, headers = [], method = 'datamodels.PlatformConnector/HealthEventOccurredV1' } = options;
  const transport = caFile ? ['-cacert', caFile] : ['-plaintext'];
  const flags = [...transport, ...PROTOS, ...headers.flatMap((header) => ['-H', header]), '-d', '@'];
  const running = run((await findTools()).grpcurl, [...flags, address, method]);
  running.child.stdin?.end(JSON.stringify(request));
  return running.then(
    ({ stdout }) => ({ code: 'OK', text: stdout }),
    ({ stderr }) => ({ code: /Code: (\w+)/.exec(stderr)?.[1] ?? 'no answer', text: stderr as string }),
  );
}

/** A real token for `namespace/name`. With a node, it is bound to a pod there, as a projected one is. */
export async function accountToken(kube: Kube, account: string, node?: string, audience = 'lazaret') {
  const [namespace, name] = account.split('/');
  const accounts = { apiVersion: 'v1', plural: 'serviceaccounts', namespace };
  await kube.createOnce('/api/v1/namespaces', { metadata: { name: namespace } });
  await kube.createOnce(pathOf(accounts), { metadata: { name } });
  const pod = { apiVersion: 'v1', kind: 'Pod', name: uniqueName('monitor') };
  const spec = { nodeName: node, serviceAccountName: name, containers: [{ name: 'main', image: 'simulated' }] };
  if (node) await kube.create(podPath(namespace), { metadata: { name: pod.name }, spec });
  const request = { spec: { audiences: [audience], boundObjectRef: node && pod } };
  return (await kube.create<{ status: { token: string } }>(`${pathOf(accounts, name)}/token`, request)).status.token;
}

/** Writes a self-signed certificate for loopback. */
export async function makeCertificate(dir: string, name: string) {
  const files = { certFile: join(dir, `${name}.crt`), keyFile: join(dir, `${name}.key`) };
  const flags = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=${name}`.split(' ');
  await run('openssl', [
    ...flags,
    '-addext',
    'subjectAltName=IP:127.0.0.1',
    '-out',
    files.certFile,
    '-keyout',
    files.keyFile,
  ]);
  return files;
}
