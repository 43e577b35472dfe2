import { isOwn } from '../faults/own-faults.js';
import { markPatch } from '../marks/patch.js';
import { wantedMarks } from '../marks/wanted.js';
import { episodeOrders, isInFlight } from '../repair/order.js';
import type { Case } from '../situation.js';
import { timeText } from '../status.js';
import { passGate } from './permits.js';
import { park, type Step } from './step.js';

/** Brings the marks in line with the faults. Lifting the cordon is left to `recover`. */
export function quarantine(current: Case): Step | undefined {
  const { ledger, node, record, findings } = current;
  const { counting, cordoning } = findings;
  const repairing = episodeOrders(ledger, 'repair').some(isInFlight);
  if (counting.length === 0 && !ledger.hold && !repairing) return undefined;

  const awaitsRelease = record?.cordon !== undefined && cordoning.every(({ fault }) => isOwn(fault));
  const keep = awaitsRelease || ledger.hold !== undefined || (repairing && cordoning.length === 0);
  const patch = markPatch(node, wantedMarks(current, keep));
  if (!patch) return undefined;

  const exempt = record ?? ledger.hold ?? (repairing || counting.some(({ forced }) => forced));
  const explanation = record ? undefined : ({ phase: 'pending', waitingFor: 'its marks' } as const);
  return (exempt ? undefined : passGate('quarantine', current)) ?? { kind: 'quarantine', patch, explanation };
}

export function keepOnHold({ ledger }: Case): Step | undefined {
  if (!ledger.hold) return undefined;
  const { ticket, by, until } = ledger.hold;
  const expiry = until === undefined ? '' : ` at ${timeText(until)}`;
  return park({
    phase: 'quarantined',
    waitingFor: `the hold for ticket ${ticket}, set by ${by}, to end${expiry}`,
    remedy: `lazaret unhold ${ledger.node}`,
  });
}
