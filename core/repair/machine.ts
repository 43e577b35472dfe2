/** What the machine shows of a repair. That outranks the provider's word, and our own timeout. */
import { bootIdOf, conditionOf, isReady, type Node } from '../kubernetes.js';
import type { Ledger } from '../ledger.js';
import { episodeRequests, withRequest } from './episode-requests.js';
import { deadlineOf, finish, isInFlight, takesNodeDown, type ProviderRequest } from './request.js';

/** Failures that leave it open whether the machine was reached. */
const OPEN_TO_DOUBT: ProviderRequest['ending'][] = ['timed-out', 'node-down', 'taken-back'];

export function hasRebooted({ values }: ProviderRequest, node: Node | undefined): boolean {
  return node?.metadata.uid === values.nodeUid && ![values.bootId, ''].includes(bootIdOf(node));
}

/** Whether the Node will tell that the request has taken effect. Not every Node has a boot ID. */
export function showsOnMachine({ effect, values }: ProviderRequest): boolean {
  return effect === 'replace' || (effect === 'reboot' && values.bootId !== '');
}

/** When the node will have been not Ready for the request's whole timeout. A node that is Ready never will. */
export function downTooLongAt(request: ProviderRequest, node: Node): number {
  if (isReady(node)) return Infinity;
  return Math.max(deadlineOf(request), readyChangedAt(node) + request.task.timeout);
}

/** Cut to the second. */
export function readyChangedAt(node: Node): number {
  return Date.parse(conditionOf(node, 'Ready')?.lastTransitionTime ?? '') || 0;
}

/** After this time, a report is about the repaired machine. */
export function judgedFrom({ effectAt = Infinity, effect, bootedAt }: ProviderRequest): number {
  return Math.max(effectAt, effect === 'reboot' ? (bootedAt ?? 0) : 0);
}

export function judgeByMachine(request: ProviderRequest, node: Node | undefined, now: number): ProviderRequest {
  const { effect, unconfirmed, state, ending } = request;
  if (!takesNodeDown(request) || (isInFlight(request) && !unconfirmed)) return request;
  const machine = node?.metadata.uid === request.values.nodeUid ? node : undefined;
  const tookEffect =
    effect === 'reboot'
      ? hasRebooted(request, machine)
      : !machine || (unconfirmed?.claimed && (machine.metadata.deletionTimestamp ?? hasRebooted(request, machine)));

  if (unconfirmed) {
    if (tookEffect) return finish(request, 'succeeded', undefined, now);
    if (!machine) return finish(request, 'failed', { code: 'node-gone' }, now);
    const hangs = effect === 'reboot' && !unconfirmed.lasting && now >= downTooLongAt(request, machine);
    return hangs ? finish(request, 'failed', { code: 'node-down', timeout: request.task.timeout }, now) : request;
  }
  // Long after a provider's failure, a reboot is someone else's.
  const doubted =
    OPEN_TO_DOUBT.includes(ending) || (ending === 'reported' && now < (request.finishedAt ?? 0) + request.task.timeout);
  if (state === 'failed' && doubted && tookEffect) return finish(request, 'succeeded', undefined, now);
  // Version 1 took the provider's word.
  const unshown = state === 'succeeded' && effect === 'reboot' && machine && showsOnMachine(request) && !tookEffect;
  return unshown
    ? { ...request, state: 'running', finishedAt: undefined, effectAt: undefined, unconfirmed: { claimed: true } }
    : request;
}

/** Brings the episode's latest repair request up to date with the Node. */
export function trackRepair(ledger: Ledger, node: Node | undefined, now: number): Ledger {
  const latest = episodeRequests(ledger, 'repair').at(-1);
  if (!latest) return ledger;
  const judged = judgeByMachine(node ? trackBoot(latest, node, now) : latest, node, now);
  return judged === latest ? ledger : withRequest(ledger, judged);
}

function trackBoot(request: ProviderRequest, node: Node, now: number): ProviderRequest {
  if (request.bootSeenAt !== undefined) return request;
  const changedAt = readyChangedAt(node);
  const hasChanged = changedAt > (request.oldBootChangedAt ?? request.createdAt);
  if (!hasRebooted(request, node)) return hasChanged ? { ...request, oldBootChangedAt: changedAt } : request;
  // A quick reboot leaves the Ready condition as it was.
  return {
    ...request,
    bootSeenAt: now,
    newBootId: bootIdOf(node),
    bootedAt: hasChanged ? Math.min(changedAt, now) : now,
  };
}

/** For a request that begins after someone else's reboot: only the next boot ID can show its effect. */
export function awaitingNextBoot(request: ProviderRequest): ProviderRequest {
  const { newBootId, bootSeenAt, bootedAt, effectAt, wentDown, relapsedAt, values, ...rest } = request;
  return { ...rest, oldBootChangedAt: bootSeenAt, values: { ...values, bootId: newBootId ?? values.bootId } };
}
