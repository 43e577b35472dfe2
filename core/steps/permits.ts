import { ticketFor, type Gate } from '../limits/breaker-state.js';
import { disruptionStopped, isFresh } from '../limits/gates.js';
import type { Case } from '../situation.js';
import type { Explanation } from '../status.js';
import { digest } from '../text.js';
import { wait, type Step } from './step.js';

const ASK_AGAIN_MS = 2 * 60_000;

/** The step that gets the node through a gate, or undefined if it may pass. */
export function passGate(gate: Gate, current: Case): Step | undefined {
  const { ledger, node, breaker, controls, policy, record, now } = current;
  const ticket = ticketFor(ledger, breaker.tickets, gate);

  if (ticket?.grantedAt !== undefined) {
    const usable =
      gate === 'quarantine'
        ? isFresh(ticket, now)
        : !disruptionStopped(node.metadata.labels, breaker.trip, controls, policy, now);
    return usable ? undefined : { kind: 'givePermitsBack', gates: [gate] };
  }
  if (!ticket?.refusal) {
    return {
      kind: 'askPermit',
      gate,
      explanation: { phase: record ? 'quarantined' : 'pending', waitingFor: `a ${gate} permit` },
    };
  }

  const { why, remedy } = ticket.refusal;
  const explanation: Explanation = {
    phase: 'held',
    waitingFor: `a ${gate} permit: ${why}`,
    remedy,
    place: ticket.place,
  };
  // The breaker calls a node when its turn comes. Asking again covers a lost call, and is spread out by name.
  const askAt = ticket.askedAt + ASK_AGAIN_MS + (parseInt(digest(ledger.node, 8), 16) % ASK_AGAIN_MS);
  const due = ticket.calledAt !== undefined || now >= askAt;
  return due ? { kind: 'askPermit', gate, explanation } : wait(explanation, askAt);
}
