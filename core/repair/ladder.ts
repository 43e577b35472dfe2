import { actionAskedBy, isOwnAgent, RECOMMENDED_ACTIONS } from '../event.js';
import { isOwn } from '../faults/own-faults.js';
import type { Node } from '../kubernetes.js';
import { lastSeen, type Fault, type Ledger } from '../ledger.js';
import { EFFECTS, type Action, type Effect, type Policy } from '../policy.js';
import { deviceOf, deviceTypesOf, fits, wasForAnotherDevice } from './devices.js';
import { provenFrom } from './evidence.js';
import { laddersOn } from './pools.js';
import { isAttempt, isSkipped, type ProviderRequest, type RequestPlan } from './request.js';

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
  /** Faults with a rung that is passed over, since it needs an entity of one of these types and they name none. */
  unfit: { fault: Fault; action: string; needs: string[] }[];
  /** Faults whose next rung is a replacement that nothing justifies, at least until `provenAt`. */
  unproven: { fault: Fault; next: Rung; provenAt: number }[];
}

export function chooseRepair(faults: Fault[], ledger: Ledger, policy: Policy, now: number, node: Node): RepairChoice {
  const climbs = faults.map((fault) => {
    const ladder = ladderFor(fault, policy, node);
    const tried = triedAgainst(fault, ledger, policy, now);
    const usable = ladder.filter(({ action }) => fits(action, fault));
    const next = nextRung(usable, tried);
    const [below, last] = [next && ladder[ladder.indexOf(next) - 1], tried.at(-1)];
    const escalates = next?.action.effect === 'replace' && below && below.action.effect !== 'replace';
    const provenAt = escalates ? (last ? provenFrom(fault, last, ledger, node, policy) : Infinity) : 0;
    return { fault, ladder, next, provenAt, skipped: ladder.find((rung) => !usable.includes(rung)) };
  });
  const unfinished = climbs.flatMap(({ fault, next, provenAt }) => (next ? [{ fault, next, provenAt }] : []));
  const open = unfinished.filter(({ provenAt }) => provenAt <= now);
  const rank = ({ fault, next }: (typeof open)[number]): number =>
    isOwn(fault, 'RepairRequested') ? EFFECTS.length : strength(next.action.effect);
  const [chosen] = open.sort((a, b) => rank(b) - rank(a));
  const served = open.filter(
    ({ fault, next }) =>
      chosen &&
      spends({ action: chosen.next.name, effect: chosen.next.action.effect }, next) &&
      deviceOf(chosen.next.action, fault.event) === deviceOf(chosen.next.action, chosen.fault.event),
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
    unfit: climbs.flatMap(({ fault, skipped }) =>
      skipped ? [{ fault, action: skipped.name, needs: deviceTypesOf(skipped.action) }] : [],
    ),
    unproven: unfinished.filter(({ provenAt }) => provenAt > now),
  };
}

/** A monitor can only name a ladder. People and `conditions` may also name a single action. Pools need the Node. */
export function ladderFor({ event }: Pick<Fault, 'event'>, policy: Policy, node: Node | undefined): Rung[] {
  return askedLadder(actionAskedBy(event), policy, node, isOwnAgent(event.agent));
}

export function askedLadder(asked: string, { remediation }: Policy, node: Node | undefined, trusted = true): Rung[] {
  const ladders = laddersOn(node, remediation);
  // The config reads a ladder named `unknown` as UNKNOWN, so a custom action of that name must be read alike.
  const key = !trusted && asked.toUpperCase() in RECOMMENDED_ACTIONS ? asked.toUpperCase() : asked;
  const names = (Object.hasOwn(ladders, key) && ladders[key]) || (trusted ? [asked] : []);
  return names.flatMap((name) => {
    const action = Object.hasOwn(remediation.actions, name) && remediation.actions[name];
    return action ? [{ name, action }] : [];
  });
}

/** Why a person cannot ask for this action or ladder, if they cannot. */
export function refusalOfAction(asked: string, { remediation }: Policy, node: Node | undefined): string | undefined {
  if (!remediation.enabled) return 'repairs are switched off (remediation.enabled)';
  const ladders = laddersOn(node, remediation);
  const known = [...Object.keys(remediation.actions), ...Object.keys(ladders).filter((name) => ladders[name]?.length)];
  return known.includes(asked) ? undefined : `there is no action ${asked}; use one of ${known.join(', ')}`;
}

/** An attempt uses up a rung of the same action or of a weaker one. A reboot never uses up a replacement. */
export function spends(attempt: Pick<ProviderRequest, 'action' | 'effect'>, rung: Rung): boolean {
  const comparable = rung.action.effect !== 'other' && attempt.effect !== 'other';
  return attempt.action === rung.name || (comparable && strength(attempt.effect) > strength(rung.action.effect));
}

/** A replacement that has failed may have used up only a weaker rung, but it is not asked for again. */
function nextRung(ladder: Rung[], tried: ProviderRequest[]): Rung | undefined {
  const next = ladder[climb(ladder, tried)];
  if (next?.action.effect !== 'replace') return next;
  const allowed = ladder.filter(({ action }) => action.effect === 'replace');
  const spent = tried.filter((request) => request.effect === 'replace' && !isSkipped(request));
  return spent.length < allowed.length ? next : undefined;
}

function climb(ladder: Rung[], tried: ProviderRequest[]): number {
  let height = 0;
  for (const request of tried) {
    const rung = ladder[height];
    if (rung && (isSkipped(request) ? request.action === rung.name : spends(request, rung))) height++;
  }
  return height;
}

/** The window ends where the episode opened. Else a node that waits for a person would one day reboot under their hands. */
function triedAgainst(fault: Fault, ledger: Ledger, policy: Policy, now: number): ProviderRequest[] {
  const windowStart = (ledger.episode?.openedAt ?? now) - policy.remediation.attemptWindow;
  return ledger.orders.filter((request) => {
    if (request.number <= ledger.attemptsResetAt || request.values.nodeUid !== ledger.machine?.uid) return false;
    if (isOwn(fault, 'RepairRequested') && request.request !== lastSeen(fault)) return false;
    if (wasForAnotherDevice(request, fault.event)) return false;
    const thisEpisode = request.episode === ledger.episode?.number;
    const wasForIt = request.faultIds.includes(fault.id);
    if (isSkipped(request)) return thisEpisode && wasForIt;
    // A repair that a person asked for says nothing of faults that came later.
    const planned = request.request !== undefined && !wasForIt && !(thisEpisode && isOwn(fault));
    return isAttempt(request) && !planned && (thisEpisode || request.createdAt > windowStart);
  });
}

function strength(effect: Effect | undefined): number {
  return effect ? EFFECTS.indexOf(effect) : -1;
}
