import { messageOf } from '../core/text.js';
import { KubeError } from '../platform/kube/errors.js';
import { explainMongoError } from '../platform/telemetry/mongo-failure.js';

/** Each way in which an operation can fail, with its HTTP status. */
export const STATUS_OF = {
  invalid: 400,
  unauthenticated: 401,
  forbidden: 403,
  'not-found': 404,
  conflict: 409,
  'too-large': 413,
  internal: 500,
  unavailable: 503,
} as const;

export type ErrorCode = keyof typeof STATUS_OF;

/** What every operation throws, through the API or not. After `unavailable` an order may or may not have been stored. */
export class OperationError extends Error {
  override readonly name = 'OperationError';

  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }

  get status(): number {
    return STATUS_OF[this.code];
  }
}

/** A plain `Error` is how our own code says that a command cannot apply, as `unhold` to a node with no hold. */
export function asOperationError(cause: unknown): OperationError {
  if (cause instanceof OperationError) return cause;
  const outage = cause instanceof KubeError ? cause.message : explainMongoError(cause);
  if (outage) return new OperationError('unavailable', outage, { cause });
  const cannotApply = cause instanceof Error && ['Error', 'Conflict'].includes(cause.name);
  return new OperationError(cannotApply ? 'conflict' : 'internal', messageOf(cause), { cause });
}
