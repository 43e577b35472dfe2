import type { Findings } from '../faults/findings.js';
import { dismiss } from '../faults/fold.js';
import { isOwn } from '../faults/own-faults.js';
import { isReady, type Node } from '../kubernetes.js';
import { firstSeen, lastSeen, type Fault, type Ledger } from '../ledger.js';
import type { Policy } from '../policy.js';
import { isClearedByRepair } from '../sources/endings.js';
import { millisecondsOf, stampAt } from '../stamp.js';
import { lastRepair, withRequest } from './episode-requests.js';
import { ladderFor, spends } from './ladder.js';
import { hasRebooted, judgedFrom, readyChangedAt, showsOnMachine } from './machine.js';
import type { ProviderRequest } from './request.js';

/** Notes when the last repair took effect, and when a fault was first reported after that. */
export function trackEffect(ledger: Ledger, node: Node, findings: Findings, now: number): Ledger {
  const repair = lastRepair(ledger);
  if (!repair) return ledger;
  // A node that was down and came back with its old boot ID has yet to go down for the reboot.
  const cameBackUnbooted =
    repair.effect === 'reboot' && showsOnMachine(repair) && isReady(node) && !hasRebooted(repair, node);
  const wasDown = repair.wentDown && !cameBackUnbooted;
  const mayYetGoDown = repair.effectAt === undefined || (repair.effect === 'reboot' && !wasDown);
  const downAt = mayYetGoDown ? wentDownAt(repair, node, now) : undefined;
  const effectAt = downAt ?? (cameBackUnbooted ? undefined : repair.effectAt) ?? repair.finishedAt;

  const sightings = faultsToJudge(repair, findings).faults.flatMap((fault) => fault.sightings.map(millisecondsOf));
  const from = judgedFrom({ ...repair, effectAt });
  const since = sightings.filter((time) => time > from);
  const known = repair.relapsedAt ?? 0;
  const stillHolds = effectAt === repair.effectAt && known > from && sightings.some((time) => time <= known);
  const relapsedAt = stillHolds && since.length > 0 ? repair.relapsedAt : since.sort((a, b) => a - b)[0];
  return withRequest(ledger, {
    ...repair,
    effectAt,
    relapsedAt,
    wentDown: wasDown || downAt !== undefined || undefined,
  });
}

/**
 * The faults that tell whether a repair has worked. Those that came after its request may be its own doing, as when a
 * monitor complains while the driver loads, so they are looked at only when no other is left.
 */
export function faultsToJudge(
  repair: ProviderRequest,
  { cordoning }: Findings,
): { faults: Fault[]; newcomers: boolean } {
  const all = cordoning.map(({ fault }) => fault);
  const earlier = all.filter(
    (fault) =>
      repair.faultIds.includes(fault.id) ||
      (repair.effect !== 'gpu-reset' && millisecondsOf(firstSeen(fault)) < repair.createdAt),
  );
  return earlier.length > 0 ? { faults: earlier, newcomers: false } : { faults: all, newcomers: true };
}

/** Dismisses what the last repair has dealt with, among the faults that no monitor will ever clear. */
export function clearByRepair(ledger: Ledger, node: Node, findings: Findings, policy: Policy): Ledger {
  const repair = lastRepair(ledger);
  if (repair?.state !== 'succeeded' || repair.effectAt === undefined) return ledger;
  if (showsOnMachine(repair) && !hasRebooted(repair, node)) return ledger;
  const before = stampAt(repair.effectAt + 1);
  const answered = ledger.faults.filter((fault) =>
    isOwn(fault, 'RepairRequested')
      ? repair.request === lastSeen(fault)
      : isOwn(fault) && repair.faultIds.includes(fault.id),
  );
  const dealtWith = findings.counting.filter(({ fault, ruleSets }) => {
    if (isOwn(fault) || firstSeen(fault) >= before) return false;
    const [rung] = ladderFor(fault, policy, node);
    const covered =
      repair.faultIds.includes(fault.id) || (repair.effect !== 'gpu-reset' && rung && spends(repair, rung));
    return covered && (isClearedByRepair(fault.event) || ruleSets.some((ruleSet) => ruleSet.clearedBy === 'repair'));
  });
  return dismiss(
    dismiss(ledger, answered),
    dealtWith.map(({ fault }) => fault),
    before,
  );
}

/** Whether our replacement has begun to delete the Node. Its episode ends with the machine, whatever its faults do. */
export function isBeingReplaced(ledger: Ledger, node: Node): boolean {
  return node.metadata.deletionTimestamp !== undefined && lastRepair(ledger)?.effect === 'replace';
}

function wentDownAt(repair: ProviderRequest, node: Node, now: number): number | undefined {
  if (!hasRebooted(repair, node) && !(repair.wasReady && !isReady(node))) return undefined;
  // Transitions are cut to the second. Rounding up errs towards waiting, never towards a second reboot.
  const transition = readyChangedAt(node);
  return transition > repair.createdAt ? Math.min(transition + 1000, now) : now;
}
