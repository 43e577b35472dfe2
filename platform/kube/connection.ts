import type { KubeConfig } from '@kubernetes/client-node';
import http, { type ClientRequest, type IncomingMessage } from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';
import { TLSSocket } from 'node:tls';
import { KubeError } from './errors.js';

export interface Call {
  method: 'GET' | 'POST' | 'PATCH' | 'DELETE';
  path: string;
  query?: Record<string, string>;
  body?: object;
  contentType?: string;
  signal?: AbortSignal;
}

/** No call outlives this, which bounds how late a write can land. */
export const CALL_DEADLINE_MS = 10_000;
const POOL_SIZE = 32;
const CREDENTIALS_LIFETIME_MS = 30_000;

/** Keep-alive HTTP to the API server. The stock client opens a TLS connection per call, at five times the cost. */
export class Connection {
  readonly server: string;
  private readonly transport: typeof http | typeof https;
  private readonly pool: http.Agent;
  private credentials?: { options: Promise<https.RequestOptions>; expires: number };

  constructor(private readonly config: KubeConfig) {
    this.server = (config.getCurrentCluster()?.server ?? '').replace(/\/$/, '');
    this.transport = this.server.startsWith('http:') ? http : https;
    this.pool = new this.transport.Agent({ keepAlive: true, maxSockets: POOL_SIZE, timeout: 60_000 });
  }

  async call<T>(call: Call): Promise<T> {
    const deadline = new AbortController();
    const abort = (): void => deadline.abort();
    const timer = setTimeout(abort, CALL_DEADLINE_MS);
    const endsAt = Date.now() + CALL_DEADLINE_MS;
    // After a freeze of the process, neither timer has fired yet.
    const lastCheck = (): void => {
      if (call.signal?.aborted || Date.now() >= endsAt) abort();
    };
    call.signal?.addEventListener('abort', abort);
    try {
      call.signal?.throwIfAborted();
      return JSON.parse(await text(await this.send({ ...call, signal: deadline.signal }, this.pool, lastCheck))) as T;
    } catch (error) {
      call.signal?.throwIfAborted();
      throw this.explain(call, deadline.signal.aborted ? new Error(`no answer in ${CALL_DEADLINE_MS} ms`) : error);
    } finally {
      clearTimeout(timer);
      call.signal?.removeEventListener('abort', abort);
    }
  }

  /** Streams take a socket of their own, so that watches cannot use up the pool. */
  async stream(call: Call): Promise<IncomingMessage> {
    try {
      return await this.send(call, false);
    } catch (error) {
      throw this.explain(call, error);
    }
  }

  close(): void {
    this.pool.destroy();
  }

  private async send(call: Call, agent: http.Agent | false, lastCheck?: () => void): Promise<IncomingMessage> {
    const credentials = await this.authenticate();
    const body = call.body && Buffer.from(JSON.stringify(call.body));
    const query = call.query ? `?${new URLSearchParams(call.query).toString()}` : '';
    const headers = {
      ...credentials.headers,
      Accept: 'application/json',
      'User-Agent': 'lazaret',
      ...(body && { 'Content-Type': call.contentType ?? 'application/json', 'Content-Length': body.length }),
    } as http.OutgoingHttpHeaders;
    const proxy = this.config.getCurrentCluster()?.proxyUrl ? credentials.agent : undefined;
    const options = { ...credentials, method: call.method, headers, agent: proxy ?? agent, signal: call.signal };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const request = this.transport.request(this.server + call.path + query, options, resolve).on('error', reject);
      onceConnected(request, () => {
        lastCheck?.();
        if (!request.destroyed) request.end(body);
      });
    });
    const status = response.statusCode ?? 0;
    if (status < 300) return response;
    if (status === 401) this.credentials = undefined;
    throw KubeError.fromResponse(
      `${call.method} ${call.path}`,
      status,
      await text(response),
      response.headers['retry-after'],
    );
  }

  private authenticate(): Promise<https.RequestOptions> {
    if (!this.credentials || this.credentials.expires < Date.now()) {
      const options: https.RequestOptions = {};
      const loaded = this.config.applyToHTTPSOptions(options).then(() => options);
      loaded.catch(() => (this.credentials = undefined));
      this.credentials = { options: loaded, expires: Date.now() + CREDENTIALS_LIFETIME_MS };
    }
    return this.credentials.options;
  }

  private explain(call: Call, error: unknown): KubeError {
    if (error instanceof KubeError) return error;
    const cause = error instanceof Error ? error.message || error.name : String(error);
    return new KubeError(
      `cannot reach the Kubernetes API at ${this.server} (kubernetes.kubeconfig or KUBECONFIG) for ${call.method} ${call.path}: ${cause}`,
      0,
    );
  }
}

/** What is written earlier waits in a buffer, and leaves whenever the pool and the handshake allow. */
function onceConnected(request: ClientRequest, write: () => void): void {
  request.once('socket', (socket) => {
    if (socket.connecting) socket.once(socket instanceof TLSSocket ? 'secureConnect' : 'connect', write);
    else write();
  });
}
