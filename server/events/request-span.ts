import { SpanKind } from '@opentelemetry/api';
import { inSpan } from '../../platform/telemetry/tracing.js';
import type { Upload } from './upload.js';

/** Only for a sender that is known, since its `traceparent` decides whether spans are sampled. */
export function inRequestSpan<Result>(
  name: string,
  { sender }: Upload,
  traceparent: string | undefined,
  work: () => Promise<Result>,
): Promise<Result> {
  return inSpan(
    name,
    { parent: traceparent, kind: SpanKind.SERVER, attributes: { 'lazaret.sender': sender.name } },
    work,
  );
}
