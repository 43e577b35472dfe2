import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { z } from 'zod';
import type { Kube } from '../../../platform/kube/api.js';
import { LOOPBACK } from '../servers/ports.js';
import { reboot, repair } from './machine.js';
import { Simulation } from './simulation.js';
import type { Task } from './task.js';
import { isSigned } from './webhook-signature.js';

const callSchema = z.looseObject({ type: z.enum(['request', 'status', 'withdraw']), id: z.string(), node: z.string() });
type Call = z.infer<typeof callSchema>;

export interface GatewayOptions {
  kube: Kube;
  secret: string;
}

export interface GatewayRequest {
  id: string;
  node: string;
  state: 'running' | 'succeeded' | 'failed';
  message?: string;
  body: Call;
}

export async function startGateway({ kube, secret }: GatewayOptions): Promise<Gateway> {
  const gateway = new Gateway(new Simulation(kube), secret);
  await gateway.listen();
  return gateway;
}

/** A BMC gateway that reboots nodes on signed webhook calls. */
export class Gateway {
  /** Every request that it started, forgotten ones too. */
  readonly requests: GatewayRequest[] = [];
  /** Requests for these nodes have no effect and get no answer. */
  readonly unheard = new Set<string>();
  private readonly known = new Map<string, { request: GatewayRequest; task: Task }>();
  private readonly repliesToLose = new Set<string>();
  private readonly server = createServer((request, response) => {
    this.serve(request, response).catch(() => response.destroy());
  });

  constructor(
    private readonly simulation: Simulation,
    private readonly secret: string,
  ) {}

  get url(): string {
    return `http://${LOOPBACK}:${(this.server.address() as AddressInfo).port}/`;
  }

  async listen(): Promise<void> {
    await once(this.server.listen(0, LOOPBACK), 'listening');
  }

  /** Drops a request and all knowledge of it, as a restart of the gateway would. */
  forget(id: string): void {
    this.known.get(id)?.task.stop();
    this.known.delete(id);
  }

  /** The next call about this node takes effect, but its connection closes with no answer. */
  loseNextReply(node: string): void {
    this.repliesToLose.add(node);
  }

  stop(): void {
    this.simulation.stop();
    this.server.close().closeAllConnections();
  }

  private async serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const reply = (code: number, answer: object): void =>
      void response.writeHead(code, { 'Content-Type': 'application/json' }).end(JSON.stringify(answer));
    const body = await text(request);
    if (request.method !== 'POST') return reply(405, { message: 'use POST' });
    if (!isSigned(this.secret, request.headers, body)) return reply(401, { message: 'the signature is wrong' });
    const call = parseCall(body);
    if (!call) return reply(400, { message: 'expected JSON with type (request, status or withdraw), id and node' });

    if (call.type === 'request' && this.unheard.has(call.node)) return;
    const known = this.act(call);
    if (this.repliesToLose.delete(call.node)) return void response.destroy();
    return reply(200, { state: known?.state ?? 'unknown', message: known?.message });
  }

  private act(call: Call): GatewayRequest | undefined {
    if (call.type === 'request' && !this.known.has(call.id)) this.start(call);
    const known = this.known.get(call.id);
    if (call.type === 'withdraw' && known?.request.state === 'running') {
      known.task.stop();
      Object.assign(known.request, { state: 'failed', message: 'withdrawn' });
    }
    return known?.request;
  }

  private start(body: Call): void {
    const request: GatewayRequest = { id: body.id, node: body.node, state: 'running', body };
    const task = this.simulation.start(async (started) => {
      const succeeded = await repair(started, request.node, reboot);
      if (started.stopped) return;
      Object.assign(request, succeeded ? { state: 'succeeded' } : { state: 'failed', message: 'the reboot failed' });
    });
    this.requests.push(request);
    this.known.set(request.id, { request, task });
  }
}

function parseCall(body: string): Call | undefined {
  try {
    return callSchema.parse(JSON.parse(body));
  } catch {
    return undefined;
  }
}
