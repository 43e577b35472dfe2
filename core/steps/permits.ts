import { lifelinesAtStake } from '../drain/lifelines.js';
import { isControlPlane, type Node } from '../kubernetes.js';
import { permitFor, permitRequestFor } from '../limits/breaker-state.js';
import type { Gate } from '../limits/gates.js';
import { disruptionStopped, isFresh } from '../limits/stops.js';
import { episodeRequests } from '../repair/episode-requests.js';
import { isInFlight, type RequestPlan } from '../repair/request.js';
import { repairOnTrial } from '../repair/verification.js';
import type { OpenSituation, Situation } from '../situation.js';
import { digest } from '../text.js';
import { park, wait, type Step } from './step.js';

const ASK_AGAIN_MS = 2 * 60_000;

/** The step that gets the node through a gate, or undefined if it may pass. */
export function passGate(gate: Gate, current: OpenSituation): Step | undefined {
  const { ledger, node, breaker, controls, policy, record, now } = current;
  const spared = gate === 'disrupt' && spareLifelines(current);
  if (spared) return spared;
  const permit = permitFor(ledger, breaker.permits, gate);

  if (permit?.grantedAt !== undefined) {
    const usable =
      gate === 'quarantine'
        ? isFresh(permit, now)
        : !disruptionStopped(node.metadata.labels, breaker.trip, controls, policy, now);
    return usable ? undefined : { kind: 'givePermitsBack', gates: [gate] };
  }
  if (!permit?.refusal) {
    return { kind: 'askPermit', gate, reason: { code: 'permit', gate, marked: !!record } };
  }

  const reason = { code: 'queued', gate, refusal: permit.refusal, place: permit.place } as const;
  // The breaker calls a node when its turn comes. Asking again covers a lost call, and is spread out by name.
  const askAt = permit.askedAt + ASK_AGAIN_MS + (parseInt(digest(ledger.node, 8), 16) % ASK_AGAIN_MS);
  const hasMovedUp = permit.planned !== permitRequestFor(ledger, gate)?.planned;
  const due = permit.calledAt !== undefined || now >= askAt || hasMovedUp;
  return due ? { kind: 'askPermit', gate, reason } : wait(reason, askAt);
}

/** For a drained node. An action that needs no permit still heeds a trip, a pause and a closed window. */
export function passGateFor(plan: RequestPlan, current: OpenSituation): Step | undefined {
  const { node, breaker, controls, policy, now } = current;
  const isFree = isExempt(plan, node) && !disruptionStopped(node.metadata.labels, breaker.trip, controls, policy, now);
  return isFree ? spareLifelines(current) : passGate('disrupt', current);
}

/** Lazaret does not take down what it needs to bring the node back. */
function spareLifelines({ episode, lifelines = [] }: OpenSituation): Step | undefined {
  const names = episode.lifelinesRisked ? [] : lifelinesAtStake(lifelines);
  return names.length > 0 ? park({ code: 'last-lifeline', names }) : undefined;
}

/** Whether the node only waits for a request that needs no permit, as does a verification that follows no repair. */
export function isPermitSpare({ kind }: Step, { ledger, node }: Situation): boolean {
  const request = episodeRequests(ledger).find(isInFlight);
  if ((kind !== 'follow' && kind !== 'wait') || !node || !request || request.state === 'intended') return false;
  return request.purpose === 'verify' ? !repairOnTrial(ledger) : isExempt(request, node);
}

/** No setting lets two control-plane nodes be disrupted at once. */
function isExempt({ task }: RequestPlan, node: Node): boolean {
  return task.needsPermit === false && !isControlPlane(node);
}
