/** Callers that do what no client library would. */
import { request } from 'node:http';
import type { ClientHttp2Session, OutgoingHttpHeaders } from 'node:http2';

export const MEBIBYTE = 2 ** 20;
const EVENTS_METHOD = '/datamodels.PlatformConnector/HealthEventOccurredV1';

/** Announces a body of this size, sends that part of it, and waits. */
export function stalledUpload(url: string, declared: number, part: Buffer | string = '') {
  const call = request(`${url}/v1/events`, { method: 'POST', agent: false, headers: { 'content-length': declared } });
  call.on('error', () => undefined).flushHeaders();
  call.write(part);
  const status = new Promise<number | undefined>((resolve) =>
    call.on('response', ({ statusCode }) => resolve(statusCode)).on('close', resolve),
  );
  return { call, status };
}

/** Opens a gRPC call whose message has the declared length, and sends `part` of it. */
export function rawGrpc(
  session: ClientHttp2Session,
  declared: number,
  part: Buffer,
  headers: OutgoingHttpHeaders = {},
) {
  const usual = { ':method': 'POST', ':path': EVENTS_METHOD, 'content-type': 'application/grpc', te: 'trailers' };
  const stream = session.request({ ...usual, ...headers }).on('error', () => undefined);
  const prefix = Buffer.alloc(5);
  prefix.writeUInt32BE(declared, 1);
  stream.write(prefix);
  stream.write(part);
  if (part.length === declared) stream.end();
  const status = new Promise<number | undefined>((resolve) => {
    const note = (answer) => answer['grpc-status'] !== undefined && resolve(Number(answer['grpc-status']));
    stream.on('response', note).on('trailers', note).on('close', resolve).resume();
  });
  return { stream, status };
}
