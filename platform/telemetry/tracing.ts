/**
 * Spans, which cost nothing until `traceWith` is called. Their attributes are names, codes and counts. Messages can quote
 * a URL or a token, so none goes into a span, and of an error only its type does.
 */
import {
  context,
  propagation,
  ROOT_CONTEXT,
  SpanStatusCode,
  trace,
  type Attributes,
  type Context,
  type Link,
  type Span,
  type SpanKind,
  type Tracer,
} from '@opentelemetry/api';

/** A span as the W3C header `traceparent` names it. It is stored and passed on in this form. */
export type Traceparent = string;

export interface SpanStart {
  /** Without one that is valid, the span begins a trace. */
  parent?: Traceparent;
  links?: (Traceparent | undefined)[];
  kind?: SpanKind;
  attributes?: Attributes;
  startTime?: number;
}

let tracer: Tracer | undefined;

export function traceWith(chosen: Tracer): void {
  tracer = chosen;
}

export function isTracing(): boolean {
  return tracer !== undefined;
}

export function inSpan<Result>(name: string, start: SpanStart, work: () => Promise<Result>): Promise<Result> {
  const span = startSpan(name, start);
  if (!span) return work();
  return context.with(trace.setSpan(ROOT_CONTEXT, span), async () => {
    try {
      return await work();
    } catch (error) {
      markFailed(span, error);
      throw error;
    } finally {
      span.end();
    }
  });
}

/** For work that has just ended, and whose trace was not known when it began. */
export function recordSpan(name: string, start: SpanStart, error?: unknown): Traceparent | undefined {
  const span = startSpan(name, start);
  if (!span) return undefined;
  if (error !== undefined) markFailed(span, error);
  span.end();
  return traceparentIn(trace.setSpan(ROOT_CONTEXT, span));
}

/** That of the innermost `inSpan`. */
export function currentSpan(): Traceparent | undefined {
  return tracer && traceparentIn(context.active());
}

export function linkCurrentSpan(to: Traceparent | undefined): void {
  const span = tracer && trace.getActiveSpan();
  if (span?.isRecording()) span.addLinks(linksTo([to]));
}

function startSpan(name: string, { parent, links = [], ...options }: SpanStart): Span | undefined {
  return tracer?.startSpan(name, { ...options, links: linksTo(links) }, contextOf(parent));
}

function markFailed(span: Span, error: unknown): void {
  const { name, type, status } = Object(error) as Record<string, unknown>;
  // A refusal has its status, and an activity's failure the type of its cause.
  const code = [status, type, name].find((one) => typeof one === 'string' || typeof one === 'number');
  span.setStatus({ code: SpanStatusCode.ERROR }).setAttribute('error.type', String(code ?? '_OTHER'));
}

function linksTo(spans: (Traceparent | undefined)[]): Link[] {
  return spans.flatMap((span) => trace.getSpanContext(contextOf(span)) ?? []).map((context) => ({ context }));
}

function contextOf(traceparent: Traceparent | undefined): Context {
  return propagation.extract(ROOT_CONTEXT, { traceparent });
}

function traceparentIn(within: Context): Traceparent | undefined {
  const headers: { traceparent?: Traceparent } = {};
  propagation.inject(within, headers);
  return headers.traceparent;
}
