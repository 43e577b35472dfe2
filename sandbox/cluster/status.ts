import type { Condition } from '../../core/kubernetes.js';

/** The time as Kubernetes writes it, to the second. */
export function timestamp(): string {
  return new Date().toISOString().replace(/\.\d+/, '');
}

export function condition(type: string, status: boolean | 'Unknown', reason: string, message = ''): Condition {
  const text = status === 'Unknown' ? status : status ? 'True' : 'False';
  return { type, status: text, reason, message, lastTransitionTime: timestamp() };
}
