import { timeText } from '../../core/duration.js';
import type { KubeObject } from '../../core/kubernetes.js';
import { clip, digest, printable } from '../../core/text.js';
import type { Kube } from './api.js';
import { pathOf } from './paths.js';

export interface KubeEvent {
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
  /** Notices with the same reason and occasion are one Event, whichever replica or retry records them. */
  occasion: string;
}

export async function recordEvent(
  kube: Kube,
  kind: 'Node' | 'Pod',
  subject: KubeObject,
  event: KubeEvent,
  signal?: AbortSignal,
): Promise<void> {
  const { name, namespace, uid } = subject.metadata;
  const { type, reason, message, occasion } = event;
  const now = timeText(Date.now());
  await kube.createOnce(
    pathOf({ apiVersion: 'v1', plural: 'events', namespace: namespace ?? 'default' }),
    {
      metadata: {
        name: `${name.slice(0, 200).replace(/[.-]+$/, '')}.${digest(JSON.stringify([uid, reason, occasion]))}`,
      },
      involvedObject: { apiVersion: 'v1', kind, name, namespace, uid },
      source: { component: 'lazaret' },
      type,
      reason: clip(printable(reason), 128),
      message: clip(printable(message), 1024),
      count: 1,
      firstTimestamp: now,
      lastTimestamp: now,
    },
    { signal },
  );
}
