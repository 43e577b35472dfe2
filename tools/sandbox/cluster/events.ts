/** A health event in NVSentinel's JSON spelling. */
export interface SandboxEvent {
  nodeName: string;
  agent?: string;
  componentClass?: string;
  checkName?: string;
  version?: number;
  entitiesImpacted?: { entityType: string; entityValue: string }[];
  metadata?: Record<string, string>;
  generatedTimestamp?: string;
  [field: string]: unknown;
}

let lastStampNanos = 0n;

/** The time now, in RFC 3339 to the nanosecond, and always later than the stamp before. */
export function risingStamp(): string {
  const now = BigInt(Date.now()) * 1_000_000n;
  lastStampNanos = now > lastStampNanos ? now : lastStampNanos + 1n;
  const nanos = String(lastStampNanos % 1_000_000n).padStart(6, '0');
  return new Date(Number(lastStampNanos / 1_000_000n)).toISOString().replace('Z', `${nanos}Z`);
}

export function gpuFault(nodeName: string, overrides: Partial<SandboxEvent> = {}): SandboxEvent {
  return {
    version: 1,
    agent: 'gpu-health-monitor',
    componentClass: 'GPU',
    checkName: 'GpuXidError',
    nodeName,
    isFatal: true,
    isHealthy: false,
    message: 'GPU has fallen off the bus',
    errorCode: ['79'],
    entitiesImpacted: [{ entityType: 'GPU', entityValue: '0' }],
    recommendedAction: 'RESTART_VM',
    generatedTimestamp: risingStamp(),
    ...overrides,
  };
}

/** The event that clears `fault`. */
export function healthyFor(fault: SandboxEvent, overrides: Partial<SandboxEvent> = {}): SandboxEvent {
  const { version, agent, componentClass, checkName, nodeName, entitiesImpacted } = fault;
  return {
    version,
    agent,
    componentClass,
    checkName,
    nodeName,
    entitiesImpacted,
    isFatal: false,
    isHealthy: true,
    message: 'No Health Failures',
    recommendedAction: 'NONE',
    generatedTimestamp: risingStamp(),
    ...overrides,
  };
}

/** A new sighting of `fault`, without the identifiers that would make it a mere redelivery. */
export function seenAgain({ id, metadata = {}, ...fault }: SandboxEvent): SandboxEvent {
  const { idempotencyKey, ...rest } = metadata;
  return { ...fault, metadata: rest, generatedTimestamp: risingStamp() };
}
