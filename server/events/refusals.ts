import { clip, messageOf, printable } from '../../core/text.js';
import { failureLog } from '../../platform/telemetry/failure-log.js';
import { metrics } from '../../platform/telemetry/metrics.js';

/** One for each status, so that a flood of one kind hides no other. */
const logs = new Map<number, (line: string) => void>();

/** Some senders drop what is refused and tell nobody, so this may be the only trace of a fault. */
export function noteRefusal(status: number, address: string | undefined, error: unknown): void {
  metrics.refusedBatches.inc({ status });
  if (!logs.has(status)) logs.set(status, failureLog('refused sender'));
  logs.get(status)?.(`${status} for ${address || 'the socket'}: ${clip(printable(messageOf(error)), 500)}`);
}
