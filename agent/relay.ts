/** NVSentinel's per-node socket, so that its monitors work with no connector. */
import { Server, ServerCredentials, status, type handleUnaryCall } from '@grpc/grpc-js';
import { loadSync, type ServiceDefinition } from '@grpc/proto-loader';
import { randomUUID } from 'node:crypto';
import { lstat, mkdir, rm } from 'node:fs/promises';
import { connect } from 'node:net';
import { dirname, resolve } from 'node:path';
import { promisify } from 'node:util';
import type { EventInput } from '../client/send.js';
import { NODE_AGENT } from '../core/detection/settings.js';
import { isReservedAgent, PROCESSING_STRATEGIES, RECOMMENDED_ACTIONS } from '../core/event.js';
import { joinStamp, latest, NEVER, nextStamp, stampAt } from '../core/stamp.js';
import { messageOf } from '../core/text.js';

export interface RelayOptions {
  socket: string;
  protoFile: string;
  node: string;
}

type WireEvent = Omit<Partial<EventInput>, 'generatedTimestamp'> & {
  generatedTimestamp?: { seconds?: number; nanos?: number };
};

/** As JSON, it still fits into the relay's share of the spool. */
const MAX_MESSAGE_BYTES = 256 * 1024;
const END_OF_9999 = 253_402_300_799;

/** `keep` resolves to whether the events are safe. Returns the function that ends the relay. */
export async function serveRelay(
  { socket, protoFile, node }: RelayOptions,
  keep: (events: EventInput[]) => Promise<boolean>,
): Promise<() => void> {
  let lastArrival = NEVER;
  const arrival = (): string => (lastArrival = latest([stampAt(Date.now()), lastArrival && nextStamp(lastArrival)]));
  const HealthEventOccurredV1: handleUnaryCall<{ events?: WireEvent[] }, object> = ({ request, metadata }, answer) => {
    const sent = request.events ?? [];
    const [refusal] = sent.flatMap((event, index) => refusalOf(event, `events[${index}]`, node) ?? []);
    if (refusal) return answer(refusal);
    const key = metadata.get('idempotency-key')[0]?.toString() ?? randomUUID();
    const events = sent.map((event, index) => fromWire(event, node, `${key}#${index}`, arrival));
    const unsafe = { code: status.UNAVAILABLE, details: 'Lazaret is away, and the agent cannot keep the events' };
    void keep(events).then((isSafe) => answer(isSafe ? null : unsafe, {}));
  };

  const definitions = loadSync(protoFile, { keepCase: true, longs: Number, enums: String });
  const server = new Server({ 'grpc.max_receive_message_length': MAX_MESSAGE_BYTES });
  server.addService(definitions['datamodels.PlatformConnector'] as ServiceDefinition, { HealthEventOccurredV1 });
  await listen(server, resolve(socket)).catch((error: unknown) => {
    throw new Error(`cannot serve ${socket} (--relay): ${messageOf(error)}`, { cause: error });
  });
  return () => server.forceShutdown();
}

/** Whoever can connect speaks for the node, so the socket is its owner's alone from its first moment. */
async function listen(server: Server, path: string): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  const existing = await lstat(path).catch(() => undefined);
  if (existing && !existing.isSocket()) throw new Error('a file is in its place');
  if (existing && (await isServed(path))) throw new Error("another process serves it, such as NVSentinel's connector");
  await rm(path, { force: true });
  const umask = process.umask(0o177);
  const bind = promisify(server.bindAsync.bind(server));
  await bind(`unix:${path}`, ServerCredentials.createInsecure()).finally(() => process.umask(umask));
}

function isServed(path: string): Promise<boolean> {
  return new Promise((answer) => {
    const probe = connect(path, () => answer(Boolean(probe.destroy()))).once('error', () => answer(false));
  });
}

function refusalOf(event: WireEvent, place: string, node: string): { code: status; details: string } | undefined {
  const { nodeName, agent = '', checkName = '', generatedTimestamp: { seconds = 0, nanos = 0 } = {} } = event;
  const invalid = (cause: string): ReturnType<typeof refusalOf> => ({
    code: status.INVALID_ARGUMENT,
    details: `${place}.${cause}`,
  });
  if (nodeName && nodeName !== node)
    return { code: status.PERMISSION_DENIED, details: `${place} is not about ${node}` };
  if (!agent.trim()) return invalid('agent is required');
  if (!checkName.trim()) return invalid('checkName is required');
  if (isReservedAgent(agent.trim()) || agent.trim() === NODE_AGENT) return invalid(`agent must not be ${agent}`);
  return seconds > END_OF_9999 || nanos < 0 || nanos >= 1e9 ? invalid('generatedTimestamp is no time') : undefined;
}

/** It may wait in the spool and be sent twice, so it gets a time and an ID here if it has none. */
function fromWire(event: WireEvent, nodeName: string, id: string, arrival: () => string): EventInput {
  const { seconds = 0, nanos = 0 } = event.generatedTimestamp ?? {};
  const { recommendedAction = 'NONE', processingStrategy = 'EXECUTE_REMEDIATION' } = event;
  return {
    ...(event as EventInput),
    nodeName,
    ...(!event.id && seconds <= 0 && { id }),
    generatedTimestamp: seconds > 0 ? joinStamp(seconds, nanos) : arrival(),
    // A newer monitor may use numbers that have no name here.
    recommendedAction: recommendedAction in RECOMMENDED_ACTIONS ? recommendedAction : 'UNKNOWN',
    processingStrategy: processingStrategy in PROCESSING_STRATEGIES ? processingStrategy : 'STORE_ONLY',
  };
}
