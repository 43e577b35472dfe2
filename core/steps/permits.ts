import { permitFor } from '../limits/breaker-state.js';
import type { Gate } from '../limits/gates.js';
import { disruptionStopped, isFresh } from '../limits/stops.js';
import type { OpenSituation } from '../situation.js';
import { digest } from '../text.js';
import { wait, type Step } from './step.js';

const ASK_AGAIN_MS = 2 * 60_000;

/** The step that gets the node through a gate, or undefined if it may pass. */
export function passGate(gate: Gate, current: OpenSituation): Step | undefined {
  const { ledger, node, breaker, controls, policy, record, now } = current;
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
  const due = permit.calledAt !== undefined || now >= askAt;
  return due ? { kind: 'askPermit', gate, reason } : wait(reason, askAt);
}
