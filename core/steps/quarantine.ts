import { isOwn } from '../faults/own-faults.js';
import { markPatch } from '../marks/patch.js';
import { wantedMarks } from '../marks/wanted.js';
import { episodeRequests } from '../repair/episode-requests.js';
import { isInFlight } from '../repair/request.js';
import type { OpenSituation, Situation } from '../situation.js';
import { passGate } from './permits.js';
import { wait, type Step } from './step.js';

/** Brings the marks in line with the faults. Lifting the cordon is left to `recover`. */
export function quarantine(current: OpenSituation): Step | undefined {
  const { ledger, node, record, findings } = current;
  const { counting, cordoning } = findings;
  const repairing = episodeRequests(ledger, 'repair').some(isInFlight);
  if (counting.length === 0 && !ledger.hold && !repairing) return undefined;

  const awaitsRelease = record?.cordon !== undefined && cordoning.every(({ fault }) => isOwn(fault));
  const keep = awaitsRelease || ledger.hold !== undefined || (repairing && cordoning.length === 0);
  const patch = markPatch(node, wantedMarks(current, keep));
  if (!patch) return undefined;

  const exempt = record ?? ledger.hold ?? (repairing || counting.some(({ forced }) => forced));
  const reason = record ? undefined : ({ code: 'marks' } as const);
  return (exempt ? undefined : passGate('quarantine', current)) ?? { kind: 'quarantine', patch, reason };
}

/** While marks may still land, the node keeps its episode and its permit. Afterwards it looks whether they have. */
export function outwaitMarks(step: Step, { ledger, node, now }: Situation): Step {
  const { resourceVersion, leaseUntil = 0 } = ledger.episode?.marking ?? {};
  if (now >= leaseUntil || resourceVersion !== node?.metadata.resourceVersion) return step;
  const letsGo = step.kind === 'close' || (step.kind === 'givePermitsBack' && step.gates.includes('quarantine'));
  if (letsGo) return wait({ code: 'marks-may-land' }, leaseUntil);
  return { ...step, until: Math.min(step.until ?? Infinity, leaseUntil) };
}
