interface Status {
  message?: string;
  reason?: string;
  details?: {
    name?: string;
    retryAfterSeconds?: number;
    causes?: { reason?: string; message?: string; field?: string }[];
  };
}

const PASSING = new Set([0, 401, 408, 409, 410, 429]);
const LONGEST_RETRY_AFTER_MS = 600_000;

export class KubeError extends Error {
  override readonly name = 'KubeError';

  /** `code` is the HTTP status, or 0 when no answer came. */
  constructor(
    message: string,
    readonly code: number,
    private readonly status: Status = {},
    /** How long the server asks to be left alone. */
    readonly retryAfterMs = 0,
  ) {
    super(message);
  }

  static fromResponse(call: string, code: number, body: string, retryAfter?: string): KubeError {
    const status = parseStatus(body);
    const cause = status.message ?? body.trim().slice(0, 200);
    const hint = code === 404 && !status.details?.name ? ' (is its custom resource definition installed?)' : '';
    const pause = pauseAskedBy(retryAfter ?? String(status.details?.retryAfterSeconds ?? 0));
    return new KubeError(`Kubernetes answered ${code} to ${call}: ${cause}${hint}`, code, status, pause);
  }

  get reason(): string | undefined {
    return this.status.reason;
  }

  /** The server's own words. */
  get detail(): string {
    return this.status.message ?? this.message;
  }

  /** A 404 that names the object. One that names none means that the kind is unknown. */
  get objectMissing(): boolean {
    return this.code === 404 && this.status.details?.name !== undefined;
  }

  /** Whether an admission webhook or policy has denied the call, or could not be asked. */
  get fromAdmission(): boolean {
    return /admission webhook|failed calling webhook|AdmissionPolicy/.test(this.detail);
  }

  /** Whether a write that named a UID found its object gone, or another in its place. */
  get objectGone(): boolean {
    const otherUid = this.code === 422 && this.status.details?.causes?.some(({ field }) => field === 'metadata.uid');
    return this.objectMissing || otherUid === true;
  }

  /** Whether trying again is pointless until a person changes something. */
  get lasting(): boolean {
    return this.code < 500 && !PASSING.has(this.code);
  }

  causeOf(reason: string): string | undefined {
    const cause = this.status.details?.causes?.find((candidate) => candidate.reason === reason);
    return cause && (cause.message ?? reason);
  }
}

/** `Retry-After` is a number of seconds, or a date. */
function pauseAskedBy(retryAfter: string): number {
  const pause = /^\d+$/.test(retryAfter) ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - Date.now();
  return pause > 0 ? Math.min(pause, LONGEST_RETRY_AFTER_MS) : 0;
}

function parseStatus(body: string): Status {
  try {
    return (JSON.parse(body) as Status | null) ?? {};
  } catch {
    return {};
  }
}
