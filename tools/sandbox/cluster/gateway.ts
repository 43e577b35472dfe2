import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { z } from 'zod';
import type { Kube } from '../../../platform/kube/api.js';
import { LOOPBACK } from '../servers/ports.js';
import { nodeKnob } from './knobs.js';
import { reboot, repair } from './machine.js';
import { Simulation } from './simulation.js';
import type { Task } from './task.js';
import { takeTurn } from './verdict.js';
import { isSigned } from './webhook-signature.js';

const callSchema = z.looseObject({ type: z.enum(['request', 'status', 'withdraw']), id: z.string(), node: z.string() });
type Call = z.infer<typeof callSchema>;

/** What it answers, and why, when a node's `gateway` knob names one of these states. */
const EXCUSES = {
  pending: 'the request is queued',
  blocked: 'the BMC refuses the password',
  busy: 'a firmware update is running',
  unfit: 'the machine has no BMC',
  unconfirmed: 'the BMC stopped answering after the signal',
};
const NOT_BEGUN = ['pending', 'blocked', 'busy'];

export interface GatewayOptions {
  kube: Kube;
  secret: string;
}

export interface GatewayRequest {
  id: string;
  node: string;
  state: 'running' | 'succeeded' | 'failed' | 'unknown' | keyof typeof EXCUSES;
  message?: string;
  /** Whether the machine has been told to reboot. */
  signalled?: boolean;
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
  private readonly known = new Map<string, { request: GatewayRequest; task: Task; assessed: Promise<void> }>();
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
    const known = await this.act(call);
    if (this.repliesToLose.delete(call.node)) return void response.destroy();
    return reply(200, { state: known?.state ?? 'unknown', message: known?.message });
  }

  private async act(call: Call): Promise<GatewayRequest | undefined> {
    if (call.type === 'request' && !this.known.has(call.id)) this.start(call);
    const known = this.known.get(call.id);
    await known?.assessed;
    if (call.type === 'withdraw' && known && ['running', ...NOT_BEGUN].includes(known.request.state)) {
      known.task.stop();
      Object.assign(known.request, { state: stateOnceWithdrawn(known.request), message: 'withdrawn' });
    }
    return known?.request;
  }

  private start(body: Call): void {
    const request: GatewayRequest = { id: body.id, node: body.node, state: 'running', body };
    let onAssessed!: () => void;
    const assessed = new Promise<void>((resolve) => (onAssessed = resolve));
    const task = this.simulation.start((started) => carryOut(started, request, onAssessed).finally(onAssessed));
    this.requests.push(request);
    this.known.set(request.id, { request, task, assessed });
  }
}

/** Calls `onAssessed` once the request shows its first true state, before which no call is answered. */
async function carryOut(task: Task, request: GatewayRequest, onAssessed: () => void): Promise<void> {
  let turn: number | undefined;
  await task.awaitNode(request.node, (node) => {
    const entry = node ? nodeKnob(node, 'gateway', (turn ??= takeTurn(node, 'gateway'))) : 'working';
    const excuse = Object.entries(EXCUSES).find(([state]) => state === entry)?.[1];
    if (!task.stopped) Object.assign(request, { state: excuse ? entry : 'running', message: excuse });
    onAssessed();
    return !NOT_BEGUN.includes(entry);
  });
  if (request.state === 'unfit') return;
  const succeeded = await repair(task, request.node, (...given) => {
    request.signalled = true;
    return reboot(...given);
  });
  if (task.stopped || request.state === 'unconfirmed') return;
  Object.assign(request, succeeded ? { state: 'succeeded' } : { state: 'failed', message: 'the reboot failed' });
}

/** `failed` would say that it ran, and that it can no longer take effect. */
function stateOnceWithdrawn({ state, signalled }: GatewayRequest): GatewayRequest['state'] {
  if (state !== 'running') return 'unknown';
  return signalled ? 'unconfirmed' : 'failed';
}

function parseCall(body: string): Call | undefined {
  try {
    return callSchema.parse(JSON.parse(body));
  } catch {
    return undefined;
  }
}
