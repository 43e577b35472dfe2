import { BlockList, isIP, isIPv6 } from 'node:net';
import { isNodeName } from '../../core/selector.js';
import { quote } from '../errors.js';
import { anyText, choice, positiveDuration, readWith, section, text, textThat } from '../fields.js';
import { objectName } from '../labels.js';

export interface Address {
  host: string;
  port: number;
}

export interface UnixSocket {
  path: string;
}

/** The kernel would silently cut a longer one. */
const MAX_SOCKET_PATH = 103;

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet('127.0.0.0', 8);
LOOPBACK.addAddress('::1', 'ipv6');

export const listen = section({
  http: anyText
    .transform(readWith(parseAddress))
    .prefault('127.0.0.1:8080')
    .describe('The host and port for events, metrics and health checks.'),
  grpc: anyText
    .transform(readWith(parseAddressOrSocket))
    .prefault('127.0.0.1:50051')
    .describe('The host and port, or unix:///path, for gRPC.'),
  socket: anyText
    .transform(readWith(parseSocket))
    .optional()
    .describe('The path of a Unix socket on which gRPC is served as well.'),
});

export const log = section({
  level: choice(['trace', 'debug', 'info', 'warn', 'error', 'fatal', 'silent'])
    .prefault('info')
    .describe('The least severe level that is logged.'),
});

export const temporal = section({
  address: textThat((address) => /^[^\s/]+$/.test(address), 'a host and port, such as 127.0.0.1:7233')
    .optional()
    .describe("If not given, Temporal's standard environment, else 127.0.0.1:7233."),
  namespace: text.optional().describe("If not given, Temporal's standard environment, else default."),
  taskQueue: text.prefault('lazaret').describe('The task queue of the workflows and activities.'),
});

export const mongoUri = anyText.refine(
  (uri) => /^mongodb(\+srv)?:\/\/./.test(uri),
  'must be a URI that starts with mongodb:// or mongodb+srv://',
);

export const databaseName = textThat(
  (name) => /^[^\s/\\."$\0]{1,63}$/.test(name),
  'a database name: up to 63 characters, without / \\ . " $ or spaces',
);

export const mongodb = section({
  uri: mongoUri
    .prefault('mongodb://127.0.0.1:27017')
    .describe('The connection string. If not given, MONGODB_URI comes before the default.'),
  database: databaseName.prefault('lazaret').describe('The name of the database.'),
  retention: positiveDuration.prefault('30d').describe('How long folded events and history are kept.'),
});

export const kubernetes = section({
  kubeconfig: text.optional().describe("If not given, KUBECONFIG, ~/.kube/config or the pod's service account."),
  namespace: objectName
    .optional()
    .describe("Where Lazaret creates objects. If not given, the pod's namespace, else default."),
});

export function isLocal(address: Address | UnixSocket): boolean {
  if ('path' in address || address.host === 'localhost') return true;
  return isIP(address.host) !== 0 && LOOPBACK.check(address.host, isIPv6(address.host) ? 'ipv6' : 'ipv4');
}

function parseAddress(written: string): Address {
  const [, bracketed, plain, port] = /^(?:\[(.+)\]|([^:]*)):(\d{1,5})$/.exec(written.trim().toLowerCase()) ?? [];
  // As in Go, ":8080" means every interface.
  const host = bracketed ?? (plain || '0.0.0.0');
  if ((bracketed ? isIPv6(host) : isNodeName(host)) && Number(port) <= 65535) return { host, port: Number(port) };
  throw new Error(`${quote(written)} is not a host and a port up to 65535, such as 127.0.0.1:8080 or [::1]:8080`);
}

function parseAddressOrSocket(written: string): Address | UnixSocket {
  return /^(unix:)?\//.test(written.trim()) ? parseSocket(written) : parseAddress(written);
}

function parseSocket(written: string): UnixSocket {
  const path = /^(?:unix:(?:\/\/)?)?(\/.+)$/.exec(written.trim())?.[1];
  if (path && Buffer.byteLength(path) <= MAX_SOCKET_PATH) return { path };
  throw new Error(`${quote(written)} is not an absolute path of up to ${MAX_SOCKET_PATH} bytes`);
}
