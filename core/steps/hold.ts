import { scopeOf } from '../drain/progress.js';
import { nameFaults } from '../faults/describe.js';
import { isReady } from '../kubernetes.js';
import type { Hold } from '../ledger.js';
import { bootGraceEnds } from '../recovery/hold.js';
import type { OpenSituation } from '../situation.js';
import { drain } from './drain.js';
import { askPersonAfterRestore } from './restored.js';
import { park, type Step } from './step.js';

/** A node on hold gets no repair and no release. It has a disrupt permit only for as long as its drain takes. */
export function keepOnHold(current: OpenSituation): Step | undefined {
  const { hold } = current.ledger;
  if (!hold) return undefined;
  if (hold.lifted) return awaitReturn(current, hold, hold.lifted.at);
  const { ticket, by, until } = hold;
  const drained = hold.drain && current.policy.drain.enabled;
  return (hold.drain && drainForHold(current, hold)) ?? park({ code: 'hold', ticket, by, until, drained });
}

/** For a hold that has outlived its Node. */
export function awaitNode({ ticket, until }: Hold): Step {
  return park({ code: 'held-node-absent', ticket }, until);
}

function drainForHold(current: OpenSituation, { at = 0 }: Hold): Step | undefined {
  const faults = current.findings.cordoning.map(({ fault }) => fault);
  const step = drain(current, { ...scopeOf(undefined, [], faults), skip: false });
  // An older hold may have been ended in the time that a restore has lost.
  return step && (at > (current.controls.restore?.lostUntil ?? 0) ? step : askPersonAfterRestore(step, current));
}

function awaitReturn({ node, findings, policy, now }: OpenSituation, hold: Hold, liftedAt: number): Step {
  const graceEnds = bootGraceEnds(hold, policy);
  if (isReady(node) && findings.cordoning.length > 0 && now < graceEnds) {
    const faults = nameFaults(findings.cordoning.map(({ fault }) => fault));
    return park({ code: 'held-node-booting', faults, until: graceEnds }, graceEnds);
  }
  const overdueAt = liftedAt + policy.recovery.timeout;
  const overdue = now >= overdueAt;
  return park({ code: 'held-node-down', ticket: hold.ticket, overdue }, overdue ? undefined : overdueAt);
}
