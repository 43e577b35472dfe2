import { removalTime, type DrainContext } from '../core/drain/plan.js';
import { podName } from '../core/drain/pods.js';
import { timeText } from '../core/duration.js';
import type { Pod } from '../core/kubernetes.js';
import { digest } from '../core/text.js';
import { KubeError } from '../platform/kube/errors.js';
import { recordEvent } from '../platform/kube/events.js';
import { podPath } from '../platform/kube/paths.js';
import { podsOn } from '../platform/kube/pods.js';
import { callWebhook } from '../platform/webhook.js';
import type { NodeContext } from './context.js';

const NOTICE_ANNOTATION = 'lazaret.dev/drain-notice';
const DEADLINE_ANNOTATION = 'lazaret.dev/drain-deadline';

/** Tells the pods' owners that the node is being drained, and by when each pod has to be gone. */
export async function giveNotice(ctx: NodeContext, pods: Pod[], terms: DrainContext): Promise<void> {
  const occasion = `drain-${terms.node.metadata.uid}-${terms.progress.startedAt}`;
  const notices = pods.map((pod) => {
    const removeAt = removalTime(pod, terms);
    return { pod, deadline: removeAt === undefined ? null : timeText(removeAt) };
  });
  // The webhook goes first. While it fails the deadlines keep moving, and the pods should not be shown those.
  const webhook = terms.settings.notice?.webhook;
  if (webhook) {
    const id = `${occasion}-${digest(pods.map((pod) => pod.metadata.uid).join(), 8)}`;
    const listed = notices.map(({ pod, deadline }) => ({ pod: podName(pod), deadline }));
    await callWebhook(webhook, { type: 'drain-notice', id, node: ctx.node, pods: listed }, ctx.signal);
  }
  await Promise.all(
    notices.map(async ({ pod, deadline }) => {
      const fate = deadline ? `will be removed at ${deadline}` : 'may run to its end';
      const message = `Node ${ctx.node} is being drained for repair. This pod ${fate}.`;
      await annotate(ctx, pod, { [NOTICE_ANNOTATION]: message, [DEADLINE_ANNOTATION]: deadline });
      const event = { type: 'Warning', reason: 'DrainNotice', message, occasion } as const;
      await recordEvent(ctx.kube, 'Pod', pod, event).catch(unlessPodIsGoing);
    }),
  );
}

/** Takes the annotations off the pods that are still there. */
export async function retractNotice(ctx: NodeContext): Promise<void> {
  const noticed = (await podsOn(ctx.kube, ctx.node, ctx.signal)).filter(
    (pod) => pod.metadata.annotations?.[NOTICE_ANNOTATION],
  );
  await Promise.all(
    noticed.map((pod) => annotate(ctx, pod, { [NOTICE_ANNOTATION]: null, [DEADLINE_ANNOTATION]: null })),
  );
}

async function annotate(
  { kube, signal }: NodeContext,
  pod: Pod,
  annotations: Record<string, string | null>,
): Promise<void> {
  const { namespace, name, uid } = pod.metadata;
  await kube.patch(podPath(namespace, name), { metadata: { uid, annotations } }, { signal }).catch(unlessPodIsGoing);
}

function unlessPodIsGoing(error: unknown): void {
  if (!(error instanceof KubeError && (error.objectMissing || error.causeOf('NamespaceTerminating')))) throw error;
}
