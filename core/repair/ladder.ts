import { actionAskedBy, isOwnAgent, RECOMMENDED_ACTIONS } from '../event.js';
import { isOwn } from '../faults/own-faults.js';
import { lastSeen, type Fault, type Ledger } from '../ledger.js';
import { EFFECTS, type Action, type Effect, type Policy } from '../policy.js';
import { isAttempt, type ProviderRequest, type RequestPlan } from './request.js';

export interface Rung {
  name: string;
  action: Action;
}

export interface RepairChoice {
  /** The one repair that the faults share, if any of them has a rung left. */
  plan?: RequestPlan;
  /** The faults that it is for. */
  served: Fault[];
  /** Faults whose ladder is empty. */
  unrepairable: Fault[];
  /** Faults whose ladder is used up. */
  exhausted: Fault[];
}

export function chooseRepair(faults: Fault[], ledger: Ledger, policy: Policy, now: number): RepairChoice {
  const climbs = faults.map((fault) => {
    const ladder = ladderFor(fault, policy);
    return { fault, ladder, next: climb(ladder, attemptsAgainst(fault, ledger, policy, now)) };
  });
  const open = climbs.flatMap(({ fault, next }) => (next ? [{ fault, next }] : []));
  const rank = ({ fault, next }: (typeof open)[number]): number =>
    isOwn(fault, 'RepairRequested') ? EFFECTS.length : strength(next.action.effect);
  const [chosen] = open.sort((a, b) => rank(b) - rank(a));
  const served = open.filter(
    ({ next }) => chosen && spends({ action: chosen.next.name, effect: chosen.next.action.effect }, next),
  );
  const byPerson = served.find(({ fault }) => isOwn(fault, 'RepairRequested'))?.fault;
  return {
    plan: chosen && {
      purpose: 'repair',
      action: chosen.next.name,
      task: chosen.next.action,
      effect: chosen.next.action.effect,
      ladder: actionAskedBy(chosen.fault.event),
      faultIds: served.map(({ fault }) => fault.id),
      ...(byPerson && { request: lastSeen(byPerson) }),
    },
    served: served.map(({ fault }) => fault),
    unrepairable: climbs.filter(({ ladder }) => ladder.length === 0).map(({ fault }) => fault),
    exhausted: climbs.filter(({ ladder, next }) => ladder.length > 0 && !next).map(({ fault }) => fault),
  };
}

/** A monitor can only name a ladder. People and `conditions` may also name a single action. */
export function ladderFor(fault: Pick<Fault, 'event'>, { remediation }: Policy): Rung[] {
  const asked = actionAskedBy(fault.event);
  const trusted = isOwnAgent(fault.event.agent);
  // The config reads a ladder named `unknown` as UNKNOWN, so a custom action of that name must be read alike.
  const key = !trusted && asked.toUpperCase() in RECOMMENDED_ACTIONS ? asked.toUpperCase() : asked;
  const names = (Object.hasOwn(remediation.ladders, key) && remediation.ladders[key]) || (trusted ? [asked] : []);
  return names.flatMap((name) => {
    const action = Object.hasOwn(remediation.actions, name) && remediation.actions[name];
    return action ? [{ name, action }] : [];
  });
}

/** An attempt uses up a rung of the same action or of a weaker one. A reboot never uses up a replacement. */
export function spends(attempt: Pick<ProviderRequest, 'action' | 'effect'>, rung: Rung): boolean {
  const comparable = rung.action.effect !== 'other' && attempt.effect !== 'other';
  return attempt.action === rung.name || (comparable && strength(attempt.effect) > strength(rung.action.effect));
}

function climb(ladder: Rung[], attempts: ProviderRequest[]): Rung | undefined {
  let height = 0;
  for (const attempt of attempts) {
    const rung = ladder[height];
    if (rung && spends(attempt, rung)) height++;
  }
  return ladder[height];
}

/** The window ends where the episode opened. Else a node that waits for a person would one day reboot under their hands. */
function attemptsAgainst(fault: Fault, ledger: Ledger, policy: Policy, now: number): ProviderRequest[] {
  const windowStart = (ledger.episode?.openedAt ?? now) - policy.remediation.attemptWindow;
  return ledger.orders.filter(
    (request) =>
      isAttempt(request) &&
      request.number > ledger.attemptsResetAt &&
      (!isOwn(fault, 'RepairRequested') || request.request === lastSeen(fault)) &&
      request.values.nodeUid === ledger.machine?.uid &&
      (request.episode === ledger.episode?.number || request.createdAt > windowStart),
  );
}

function strength(effect: Effect | undefined): number {
  return effect ? EFFECTS.indexOf(effect) : -1;
}
