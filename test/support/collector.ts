import { Server, ServerCredentials, type handleUnaryCall } from '@grpc/grpc-js';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { LOOPBACK } from '../../tools/sandbox/servers/index.js';

export interface Span {
  name: string;
  traceId: string;
  spanId: string;
  parentSpanId?: string;
  links: { spanId: string }[];
  status: { code?: number };
  attributes: Record<string, unknown>;
  resource: Record<string, unknown>;
}

const EXPORT = '/opentelemetry.proto.collector.trace.v1.TraceService/Export';

const byKey = (attributes: { key: string; value: object }[]) =>
  Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]));

/** Takes OTLP on loopback, by HTTP and by gRPC. It reads the spans of JSON alone, and never answers under `/stuck`. */
export async function startCollector() {
  const exports: { path: string; type?: string; key?: string; body: Buffer }[] = [];
  const http = createServer((request, response) => {
    const { url: path = '', headers } = request;
    buffer(request).then(
      (body) => {
        exports.push({ path, type: headers['content-type'], key: headers['x-key']?.toString(), body });
        if (!path.startsWith('/stuck')) response.end();
      },
      () => undefined,
    );
  });
  await once(http.listen(0, LOOPBACK), 'listening');

  const grpc = new Server();
  const take: handleUnaryCall<Buffer, Buffer> = ({ request: body, metadata }, answer) => {
    exports.push({ path: EXPORT, type: 'grpc', key: metadata.get('x-key').join(), body });
    answer(null, Buffer.alloc(0));
  };
  const asItIs = (bytes: Buffer) => bytes;
  grpc.register(EXPORT, take, asItIs, asItIs, 'unary');
  const grpcPort = await promisify(grpc.bindAsync.bind(grpc))(`${LOOPBACK}:0`, ServerCredentials.createInsecure());

  return {
    url: `http://${LOOPBACK}:${(http.address() as AddressInfo).port}`,
    grpcUrl: `http://${LOOPBACK}:${grpcPort}`,
    exports,
    spans: (): Span[] =>
      exports
        .filter(({ type }) => type === 'application/json')
        .flatMap(({ body }) => JSON.parse(body.toString()).resourceSpans)
        .flatMap(({ resource, scopeSpans }) =>
          scopeSpans[0].spans.map((span) => ({
            ...span,
            attributes: byKey(span.attributes),
            resource: byKey(resource.attributes),
          })),
        ),
    close() {
      grpc.forceShutdown();
      http.close().closeAllConnections();
    },
  };
}
