import { removalTime } from '../core/drain/plan.js';
import { podName } from '../core/drain/pods.js';
import type { DrainContext } from '../core/drain/terms.js';
import { timeText } from '../core/duration.js';
import type { Pod } from '../core/kubernetes.js';
import type { Episode } from '../core/ledger.js';
import { digest } from '../core/text.js';
import { gangsOf, membershipOf } from '../core/workloads/membership.js';
import { NO_NOTICE, NOTICE_ANNOTATION, ownNotice } from '../core/workloads/notices.js';
import { podsOn, showNotice } from '../platform/kube/pods.js';
import { callWebhook } from '../platform/webhook.js';
import type { NodeContext } from './context.js';
import { withdrawNotices } from './workload-notices.js';

/** Tells the webhook, if there is one, by when each pod has to be gone. */
export async function announceNotice(ctx: NodeContext, pods: Pod[], context: DrainContext): Promise<void> {
  const webhook = context.settings.notice?.webhook;
  if (!webhook) return;
  const id = `${occasionOf(context)}-${digest(pods.map((pod) => pod.metadata.uid).join(), 8)}`;
  const listed = pods.map((pod) => ({
    pod: podName(pod),
    deadline: deadlineFor(pod, context),
    workload: membershipOf(pod, context.settings.workloads)?.workload,
  }));
  await callWebhook(webhook, { type: 'drain-notice', id, node: ctx.node, pods: listed }, ctx.signal);
}

/** Tells the pod itself, by annotations and an Event. */
export function giveNotice({ kube, signal }: NodeContext, pod: Pod, context: DrainContext): Promise<void> {
  return showNotice(kube, pod, ownNotice(pod, deadlineFor(pod, context)), { occasion: occasionOf(context), signal });
}

/** Takes the annotations off the pods that are still there, and off those of their workloads. */
export async function retractNotice(ctx: NodeContext, episode: Episode | undefined): Promise<void> {
  if (!episode?.noticeGiven) return;
  const { kube, node, policy, signal } = ctx;
  const noticed = (await podsOn(kube, node, signal)).filter((pod) => pod.metadata.annotations?.[NOTICE_ANNOTATION]);
  await Promise.all(noticed.map((pod) => showNotice(kube, pod, NO_NOTICE, { signal })));
  await withdrawNotices(ctx, gangsOf(noticed, policy().drain.workloads, episode.gangsNoticed));
}

function occasionOf({ node, progress }: DrainContext): string {
  return `drain-${node.metadata.uid}-${progress.startedAt}`;
}

function deadlineFor(pod: Pod, context: DrainContext): string | null {
  const removeAt = removalTime(pod, context);
  return removeAt === undefined ? null : timeText(removeAt);
}
