/** How planned work gets onto a ledger, and off it. */
import { dismiss } from '../faults/fold.js';
import { isOwn } from '../faults/own-faults.js';
import { lastSeen, type Fault, type Ledger } from '../ledger.js';
import { episodeRequests } from '../repair/episode-requests.js';
import { isAttempt, isInFlight, type ProviderRequest } from '../repair/request.js';
import type { FinishedWork, Handover, PlannedWork, WorkResult } from './work.js';

const RESULTS_KEPT = 10;

export function isRequest(fault: Fault): boolean {
  return isOwn(fault, 'RepairRequested');
}

/** The node's planned work, unless a fault or a hold goes first. */
export function workInHand({ planned, episode }: Pick<Ledger, 'planned' | 'episode'>): PlannedWork | undefined {
  return episode && planned?.episode === episode.number ? planned : undefined;
}

/** The requests to providers that were made for it. */
export function requestsFor(ledger: Ledger): ProviderRequest[] {
  const stamp = workInHand(ledger)?.request;
  return episodeRequests(ledger, 'repair').filter(({ request }) => stamp !== undefined && request === stamp);
}

/** What has become of a handover, or of a later one of the same maintenance. */
export function resultOf({ finishedWork = [] }: Ledger, { maintenanceId, number }: Handover): FinishedWork | undefined {
  return finishedWork.find((one) => one.maintenanceId === maintenanceId && one.number >= number);
}

export function isHandedOver({ planned }: Ledger, { maintenanceId, number }: Handover): boolean {
  return planned?.handover?.maintenanceId === maintenanceId && planned.handover.number === number;
}

/** A node takes one piece of planned work at a time, and each handover once. */
export function handOver(ledger: Ledger, work: PlannedWork & { handover: Handover }): Ledger {
  if (isHandedOver(ledger, work.handover) && ledger.planned)
    return { ...ledger, planned: { ...ledger.planned, deadline: work.deadline } };
  if (resultOf(ledger, work.handover)) return ledger;
  return ledger.planned ? withResult(ledger, work.handover, 'recalled') : { ...ledger, planned: work };
}

/**
 * Takes a handover back, if the node has not been cordoned for it. With `whileDraining`, for as long as its repair has not
 * begun. One that has yet to arrive is turned away.
 */
export function recall(ledger: Ledger, handover: Handover, { whileDraining }: { whileDraining: boolean }): Ledger {
  if (!isHandedOver(ledger, handover))
    return resultOf(ledger, handover) ? ledger : withResult(ledger, handover, 'recalled');
  const hasBegun = requestsFor(ledger).some((request) => isAttempt(request) || (isInFlight(request) && !request.stall));
  return hasBegun || (ledger.planned?.cordoned && !whileDraining) ? ledger : withdrawWork(ledger);
}

/** Takes back what was asked of the node, and dismisses none of its faults. */
export function withdrawWork(ledger: Ledger, result: 'recalled' | 'taken-back' = 'recalled'): Ledger {
  const { planned } = ledger;
  // A maintenance takes back only its own, and not what a person has asked for besides.
  const asked = ledger.faults.filter(
    (fault) => isRequest(fault) && (result === 'taken-back' || lastSeen(fault) === planned?.request),
  );
  const withdrawn = dismiss(ledger, asked);
  if (!planned?.cordoned) return endWork(withdrawn, result);
  return { ...withdrawn, planned: { ...planned, recalled: result === 'recalled' || undefined } };
}

export function endWork(ledger: Ledger, result: WorkResult, why?: string): Ledger {
  const { planned, ...rest } = ledger;
  return planned?.handover ? withResult(rest, planned.handover, result, why) : rest;
}

function withResult(ledger: Ledger, handover: Handover, result: WorkResult, why?: string): Ledger {
  const others = (ledger.finishedWork ?? []).filter(({ maintenanceId }) => maintenanceId !== handover.maintenanceId);
  return { ...ledger, finishedWork: [...others, { ...handover, result, ...(why && { why }) }].slice(-RESULTS_KEPT) };
}
