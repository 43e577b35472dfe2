import type { Condition, Resource } from '../../../core/kubernetes.js';

/** The time as Kubernetes writes it, to the second. */
export function timestamp(): string {
  return new Date().toISOString().replace(/\.\d+/, '');
}

/** Whether a request still has to be served. */
export function isOpen({ metadata, status }: Resource): boolean {
  return !metadata.deletionTimestamp && !status?.completionTime;
}

export function condition(type: string, status: boolean | 'Unknown', reason: string, message = ''): Condition {
  const text = status === 'Unknown' ? status : status ? 'True' : 'False';
  return { type, status: text, reason, message, lastTransitionTime: timestamp() };
}
