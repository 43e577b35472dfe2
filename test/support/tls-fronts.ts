import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import http2, { type IncomingHttpHeaders, type ServerHttp2Stream } from 'node:http2';
import net, { type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import tls from 'node:tls';
import { LOOPBACK, type Endpoints } from '../../tools/sandbox/servers/index.js';

const PERMISSION_DENIED = '7';
const UNAUTHENTICATED = '16';
const ignore = () => undefined;

/**
 * Puts mutual TLS in front of the real Temporal and MongoDB. Like Temporal Cloud, the first also wants an API key and
 * refuses the operator service. Returns the environment that leads through both.
 */
export async function startTlsFronts({ temporalAddress, mongoUri }: Endpoints, dir: string) {
  const files = issueCertificate(dir);
  const [ca, cert, key] = [files.ca, files.cert, files.key].map((file) => readFileSync(file));
  const options = { ca, cert, key, requestCert: true };
  const apiKey = 'the-api-key';

  const backend = http2.connect(`http://${temporalAddress}`).on('error', ignore);
  const temporal = http2.createSecureServer(options).on('stream', (stream: ServerHttp2Stream, headers) => {
    stream.on('error', ignore);
    if (headers.authorization !== `Bearer ${apiKey}`) return refuse(stream, UNAUTHENTICATED);
    if (headers[':path']?.includes('OperatorService')) return refuse(stream, PERMISSION_DENIED);
    forward(stream, headers, backend);
  });
  const mongo = tls.createServer(options, (socket) => {
    pipeline(socket, net.connect(Number(new URL(mongoUri).port), LOOPBACK), socket, ignore);
  });
  const [temporalPort, mongoPort] = await Promise.all(
    [temporal, mongo].map(async (server) => {
      await once(server.listen(0, LOOPBACK), 'listening');
      return (server.address() as AddressInfo).port;
    }),
  );

  const query = new URLSearchParams({ tls: 'true', tlsCAFile: files.ca, tlsCertificateKeyFile: files.both });
  return {
    env: {
      LAZARET_MONGODB_URI: `mongodb://${LOOPBACK}:${mongoPort}/?${query}`,
      LAZARET_TEMPORAL_ADDRESS: `${LOOPBACK}:${temporalPort}`,
      TEMPORAL_API_KEY: apiKey,
      TEMPORAL_TLS_SERVER_NAME: 'localhost',
      TEMPORAL_TLS_SERVER_CA_CERT_PATH: files.ca,
      TEMPORAL_TLS_CLIENT_CERT_PATH: files.cert,
      TEMPORAL_TLS_CLIENT_KEY_PATH: files.key,
    },
    close() {
      temporal.close();
      mongo.close();
      backend.destroy();
    },
  };
}

function refuse(stream: ServerHttp2Stream, status: string) {
  stream.respond({ 'content-type': 'application/grpc', 'grpc-status': status }, { endStream: true });
}

function forward(stream: ServerHttp2Stream, headers: IncomingHttpHeaders, backend: http2.ClientHttp2Session) {
  const { authorization, ...rest } = headers;
  const call = backend.request({ ...rest, ':scheme': 'http' });
  let trailers = {};
  call.on('error', () => stream.destroy()).on('trailers', (received) => (trailers = received));
  stream.on('close', () => call.close(http2.constants.NGHTTP2_CANCEL));
  call.on('response', (answer) => {
    if (stream.closed) return;
    if ('grpc-status' in answer) return stream.respond(answer, { endStream: true });
    stream.on('wantTrailers', () => stream.sendTrailers(trailers)).respond(answer, { waitForTrailers: true });
    call.pipe(stream);
  });
  stream.pipe(call);
}

/** One certificate, for servers and clients alike, from a new authority. */
function issueCertificate(dir: string) {
  const [ca, caKey, cert, key, both] = ['ca', 'ca-key', 'cert', 'key', 'both'].map((name) => join(dir, `${name}.pem`));
  const create = (...args: string[]) => {
    const newKey = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes'];
    execFileSync('openssl', ['req', '-x509', '-days', '1', ...newKey, ...args], { stdio: 'pipe' });
  };
  create('-subj', '/CN=authority', '-out', ca, '-keyout', caKey);
  const extensions = ['basicConstraints=CA:FALSE', `subjectAltName=DNS:localhost,IP:${LOOPBACK}`];
  const signed = ['-CA', ca, '-CAkey', caKey, ...extensions.flatMap((extension) => ['-addext', extension])];
  create('-subj', '/CN=localhost', '-out', cert, '-keyout', key, ...signed);
  writeFileSync(both, Buffer.concat([readFileSync(cert), readFileSync(key)]));
  return { ca, cert, key, both };
}
