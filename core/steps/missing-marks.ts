/** For a Node that lacks marks of ours, though no person has taken it back. */
import { restoringPatch } from '../marks/admission.js';
import { markPatch } from '../marks/patch.js';
import { overrideOf } from '../marks/record.js';
import { wantedMarks } from '../marks/wanted.js';
import { isCordonLent } from '../repair/uncordons.js';
import type { OpenSituation } from '../situation.js';
import { recover } from './recover.js';
import { followRequests } from './requests.js';
import { park, type Step } from './step.js';

const TRY_AGAIN_MS = 60_000;

/** If the answer to our patch was lost, only a rehearsal can tell admission control from a person. */
export function checkMissingMarks({ episode: { marking, stripped }, node }: OpenSituation): Step | undefined {
  const mayHaveLanded = marking?.unverified && marking.resourceVersion !== node.metadata.resourceVersion;
  if (!mayHaveLanded || stripped?.lifting === false || !overrideOf(node)) return undefined;
  return { kind: 'quarantine', patch: restoringPatch(node), rehearsal: true };
}

/** Puts back a cordon that a neighbour has lifted, once that neighbour no longer needs it off. */
export function reclaimCordon(current: OpenSituation): Step | undefined {
  const { ledger, node, record, episode } = current;
  if (!record?.cordon || node.spec.unschedulable) return undefined;
  const patch = markPatch(node, wantedMarks(current, true));
  const putBack = patch && ({ kind: 'quarantine', patch } as const);
  if (isCordonLent(ledger)) return followRequests(current) ?? putBack;
  if (!episode.uncordon) return undefined;
  return episode.uncordon.putBack ? putBack : (followRequests(current) ?? recover(current));
}

/** A patch that admission control strips is tried again slowly. Nothing goes on as if it had landed. */
export function yieldToAdmission(step: Step, current: OpenSituation): Step {
  const { episode, node, now } = current;
  if (!episode.stripped) return step;
  const { what, at, lifting } = episode.stripped;
  const reason = { code: 'stripped', what } as const;
  if (lifting && step.kind === 'close' && step.outcome === 'released' && node.spec.unschedulable) return park(reason);
  if (step.kind !== (lifting ? 'release' : 'quarantine')) return step;
  const due = now >= at + TRY_AGAIN_MS || (episode.retriedAt ?? 0) >= at;
  return due ? { ...step, reason } : (followRequests(current) ?? park(reason, at + TRY_AGAIN_MS));
}
