/** The OpenTelemetry SDK, which is loaded only to export. It reads the sampler, headers, TLS and queue sizes by itself. */
import { context, diag, DiagLogLevel, propagation } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import { setGlobalErrorHandler, W3CTraceContextPropagator } from '@opentelemetry/core';
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import { BasicTracerProvider, BatchSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { hostname } from 'node:os';
import { failureLog } from './failure-log.js';
import type { TraceTarget } from './trace-target.js';
import { traceWith } from './tracing.js';

const EXPORTERS = {
  'http/protobuf': () => import('@opentelemetry/exporter-trace-otlp-proto'),
  'http/json': () => import('@opentelemetry/exporter-trace-otlp-http'),
  grpc: () => import('@opentelemetry/exporter-trace-otlp-grpc'),
};
/** Senders choose some of the names, and the queue is bounded only in the number of spans. */
const MAX_ATTRIBUTE_LENGTH = 256;

/** Returns the function that sends what is still queued. */
export async function exportSpans(target: TraceTarget, version: string, role: string): Promise<() => Promise<void>> {
  const report = failureLog('tracing');
  const reportExport = (error: unknown): void => {
    const { message, code } = error as Error & { code?: unknown };
    report(`cannot export spans: ${message || String(code)}`);
  };
  diag.setLogger({ error: report, warn: report, info: report, debug: report, verbose: report }, DiagLogLevel.WARN);
  setGlobalErrorHandler(reportExport);

  const { OTLPTraceExporter } = await EXPORTERS[target.protocol]();
  const own = { 'service.name': 'lazaret', 'service.version': version, 'host.name': hostname(), 'lazaret.role': role };
  const provider = new BasicTracerProvider({
    resource: defaultResource()
      .merge(resourceFromAttributes(own))
      .merge(detectResources({ detectors: [envDetector] })),
    spanLimits: { attributeValueLengthLimit: MAX_ATTRIBUTE_LENGTH },
    spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter({ url: target.url }))],
  });
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  propagation.setGlobalPropagator(new W3CTraceContextPropagator());
  traceWith(provider.getTracer('lazaret', version));
  return () => provider.shutdown().catch(reportExport);
}
