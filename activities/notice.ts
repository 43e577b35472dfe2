import { removalTime } from '../core/drain/plan.js';
import { podName } from '../core/drain/pods.js';
import type { DrainContext } from '../core/drain/terms.js';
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

/** Tells the webhook, if there is one, by when each pod has to be gone. */
export async function announceNotice(ctx: NodeContext, pods: Pod[], context: DrainContext): Promise<void> {
  const webhook = context.settings.notice?.webhook;
  if (!webhook) return;
  const id = `${occasionOf(context)}-${digest(pods.map((pod) => pod.metadata.uid).join(), 8)}`;
  const listed = pods.map((pod) => ({ pod: podName(pod), deadline: deadlineFor(pod, context) }));
  await callWebhook(webhook, { type: 'drain-notice', id, node: ctx.node, pods: listed }, ctx.signal);
}

/** Tells the pod itself, by annotations and an Event. */
export async function giveNotice(ctx: NodeContext, pod: Pod, context: DrainContext): Promise<void> {
  const deadline = deadlineFor(pod, context);
  const fate = deadline ? `will be removed at ${deadline}` : 'may run to its end';
  const message = `Node ${ctx.node} is being drained for repair. This pod ${fate}.`;
  await annotate(ctx, pod, { [NOTICE_ANNOTATION]: message, [DEADLINE_ANNOTATION]: deadline });
  const event = { type: 'Warning', reason: 'DrainNotice', message, occasion: occasionOf(context) } as const;
  await recordEvent(ctx.kube, 'Pod', pod, event, ctx.signal).catch(unlessPodIsGoing);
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

function occasionOf({ node, progress }: DrainContext): string {
  return `drain-${node.metadata.uid}-${progress.startedAt}`;
}

function deadlineFor(pod: Pod, context: DrainContext): string | null {
  const removeAt = removalTime(pod, context);
  return removeAt === undefined ? null : timeText(removeAt);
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
  if (!(error instanceof KubeError && (error.objectGone || error.causeOf('NamespaceTerminating')))) throw error;
}
