import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import http, { type IncomingMessage, type ServerResponse } from 'node:http';
import https from 'node:https';
import type { AddressInfo, Socket } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { parse } from 'yaml';
import { writeKubeconfig } from '../../tools/sandbox/servers/credentials.js';
import { LOOPBACK } from '../../tools/sandbox/servers/index.js';

export interface ProxyCall {
  method: string;
  /** Without the query. */
  path: string;
  query: URLSearchParams;
  body: unknown;
  at: number;
  /** Set once there is an answer, also if it is then dropped. */
  status?: number;
}

export interface ProxyRule {
  method?: string;
  path: RegExp;
  when?: (call: ProxyCall) => boolean;
  /** How many calls it applies to. By default all, until it is removed. */
  times?: number;
  /** Runs while the call is held back. */
  before?: (call: ProxyCall) => unknown;
  /** Runs once the API server has answered, while the answer is held back. */
  after?: (call: ProxyCall) => unknown;
  /** Answers with this status and does not forward. */
  status?: number;
  /** Fields for the Status body of that answer, such as `reason` and `details`. */
  body?: object;
  headers?: Record<string, string>;
  /** Forwards, then closes the connection with no answer. */
  dropReply?: boolean;
}

export interface ActiveRule extends ProxyRule {
  hits: number;
  remove(): void;
}

/** Stands between `serve` and the API server, to record calls and make them go wrong. The first matching rule wins. */
export class ApiProxy {
  readonly calls: ProxyCall[] = [];
  private readonly rules = new Set<ActiveRule>();
  private readonly server = http.createServer((request, response) => {
    this.handle(request, response).catch(() => response.destroy());
  });

  private constructor(
    private readonly target: string,
    private readonly agent: https.Agent,
    readonly kubeconfig: string,
  ) {}

  /** Writes a kubeconfig to `ownKubeconfig` that leads through the proxy to the server of `realKubeconfig`. */
  static async start(realKubeconfig: string, ownKubeconfig: string) {
    const { clusters, users } = parse(await readFile(realKubeconfig, 'utf8'));
    const agent = new https.Agent({
      keepAlive: true,
      ca: await readFile(clusters[0].cluster['certificate-authority']),
    });
    const proxy = new ApiProxy(clusters[0].cluster.server, agent, ownKubeconfig);
    // Closing an idle connection could lose a call that no rule asked to lose.
    proxy.server.keepAliveTimeout = 0;
    await once(proxy.server.listen(0, LOOPBACK), 'listening');
    const server = `http://${LOOPBACK}:${(proxy.server.address() as AddressInfo).port}`;
    // The client library accepts plain HTTP only with this flag.
    await writeKubeconfig(ownKubeconfig, { server, 'insecure-skip-tls-verify': true }, users[0].user.token);
    return proxy;
  }

  addRule(rule: ProxyRule): ActiveRule {
    const active: ActiveRule = { ...rule, hits: 0, remove: () => void this.rules.delete(active) };
    this.rules.add(active);
    return active;
  }

  /** Breaks every connection, watches included, and each new one. Returns the way to mend it. */
  cutOff() {
    const refuse = (socket: Socket) => socket.destroy();
    this.server.on('connection', refuse).closeAllConnections();
    return () => void this.server.off('connection', refuse);
  }

  callsTo(method: string, path: RegExp) {
    return this.calls.filter((call) => matches({ method, path }, call));
  }

  close() {
    this.server.close().closeAllConnections();
    this.agent.destroy();
  }

  private async handle(request: IncomingMessage, response: ServerResponse) {
    const body = await buffer(request);
    const url = new URL(this.target + request.url);
    const call: ProxyCall = {
      method: request.method ?? '',
      path: url.pathname,
      query: url.searchParams,
      body: body.length > 0 ? JSON.parse(body.toString()) : undefined,
      at: Date.now(),
    };
    this.calls.push(call);
    const rule = this.takeRule(call);
    await runHook(rule?.before, call);
    if (rule?.status) return refuse(response, (call.status = rule.status), rule);

    const answer = await this.forward(url, request, body);
    call.status = answer.statusCode;
    await runHook(rule?.after, call);
    if (rule?.dropReply) {
      answer.destroy();
      return void response.destroy();
    }
    response.writeHead(answer.statusCode ?? 502, answer.headers).flushHeaders();
    await pipeline(answer, response);
  }

  private takeRule(call: ProxyCall) {
    const rule = [...this.rules].find((candidate) => matches(candidate, call));
    if (rule && ++rule.hits === rule.times) rule.remove();
    return rule;
  }

  private forward(url: URL, { method, headers: { host, ...headers } }: IncomingMessage, body: Buffer) {
    return new Promise<IncomingMessage>((resolve, reject) => {
      https.request(url, { method, headers, agent: this.agent }, resolve).on('error', reject).end(body);
    });
  }
}

function matches({ method, path, when }: ProxyRule, call: ProxyCall) {
  return (!method || method === call.method) && call.path.search(path) >= 0 && (when?.(call) ?? true);
}

/** A broken hook would otherwise look like a lost connection. */
async function runHook(hook: ProxyRule['before'], call: ProxyCall) {
  try {
    await hook?.(call);
  } catch (error) {
    console.error(`A proxy hook failed on ${call.method} ${call.path}`, error);
    throw error;
  }
}

function refuse(response: ServerResponse, code: number, { body, headers }: ProxyRule) {
  const reason = http.STATUS_CODES[code]?.replaceAll(' ', '');
  const status = { kind: 'Status', apiVersion: 'v1', status: 'Failure', code, reason, message: 'refused by the proxy' };
  response
    .writeHead(code, { 'Content-Type': 'application/json', ...headers })
    .end(JSON.stringify({ ...status, ...body }));
}
