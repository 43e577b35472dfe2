import { release } from '../../core/commands.js';
import { timeText } from '../../core/duration.js';
import type { Node } from '../../core/kubernetes.js';
import type { Ledger } from '../../core/ledger.js';
import { optOutOf } from '../../core/managed.js';
import { isReported } from '../../core/marks/conditions.js';
import { eventsAnnotation, isLeftToNvsentinel, NVSENTINEL } from '../../core/marks/nvsentinel.js';
import { annotationsPatch, unmarkPatch, withLabels, type NodePatch } from '../../core/marks/patch.js';
import { isInPool, THEIR_OPT_OUT, withoutPoolLabels } from '../../core/marks/pool.js';
import {
  filterMap,
  missingMarks,
  overrideOf,
  ownsAnnotation,
  RECORD_ANNOTATION,
  type MarkRecord,
} from '../../core/marks/record.js';
import { wantedMarks } from '../../core/marks/wanted.js';
import { observe } from '../../core/observe.js';
import { episodeRequests, lastRepair } from '../../core/repair/episode-requests.js';
import { isInFlight, lingers } from '../../core/repair/request.js';
import type { OpenSituation, Snapshot } from '../../core/situation.js';
import { nextStep, openSituation } from '../../core/steps/next-step.js';
import { REPAIRS_ANNOTATION } from './adopt.js';

export interface Handback {
  /** `busy` while something that we asked for can still happen to the node. */
  result: 'released' | 'left' | 'busy';
  why: string;
  /** What is worth waiting for, though it is safe not to. */
  settling?: string;
  patch?: NodePatch;
  change?: (ledger: Ledger) => Ledger;
}

/** What is safe does not depend on whether Lazaret has been put in dry run for the switch. */
export function asEnforced(snapshot: Snapshot): Snapshot {
  return { ...snapshot, policy: { ...snapshot.policy, dryRun: false, enforceSelector: '' } };
}

/** How a marked node stops being ours. With `releaseFaulty`, its faults are no reason to keep it out of service. */
export function handBack(snapshot: Snapshot, releaseFaulty: boolean): Handback {
  const current = openSituation(observe(asEnforced(snapshot)));
  if (!current?.record) return { result: 'busy', why: `a person: its annotation ${RECORD_ANNOTATION} cannot be read` };
  const { node, ledger, policy, record, findings } = current;

  const request = episodeRequests(ledger).find(
    (candidate) => isInFlight(candidate) && candidate.purpose !== 'external-drain',
  );
  if (request) return { result: 'busy', why: `${request.action} ${request.name} to finish` };

  const keptBy = ledger.hold
    ? `on hold for ticket ${ledger.hold.ticket}, and opted out of NVSentinel until you remove the label ${THEIR_OPT_OUT.key}`
    : isLeftToNvsentinel(node)
      ? 'NVSentinel has quarantined it too'
      : optOutOf(node, policy) && 'opted out';
  const step = nextStep(current);
  if (!keptBy && overrideOf(node))
    return { result: 'released', why: 'taken back', patch: unmarkPatch(node, missingMarks(node)) };
  if (!keptBy && step.kind === 'release' && findings.counting.length === 0) {
    return { result: 'released', why: 'healthy', patch: step.patch };
  }

  const { phase, waitingFor } = step.explanation ?? {};
  const settling = phase === 'awaiting-healthy' || phase === 'verifying' ? waitingFor : undefined;
  if (!keptBy && releaseFaulty) {
    const change = (stored: Ledger): Ledger => release(stored, ledger.faults);
    return { result: 'released', why: 'faults dismissed', settling, patch: unmarkPatch(node), change };
  }
  const canClear = findings.counting.length > 0 && findings.counting.every(({ fault }) => isReported(fault));
  const unclearable = (ledger.hold || !canClear) && 'no healthy event will release it; uncordon it by hand';
  const leftovers = episodeRequests(ledger, 'external-drain')
    .filter((request) => isInFlight(request) || lingers(request))
    .map(({ name }) => `delete the external drain ${name} when it returns`);
  const why =
    [keptBy, unclearable, ...leftovers].filter(Boolean).join('; ') || 'NVSentinel releases it when it is healthy';
  return { result: 'left', why, settling, patch: leavePatch(current, record) };
}

/** The marks become NVSentinel's when our record goes. Nodes of the pool get their annotations only now. */
function leavePatch(current: OpenSituation, record: MarkRecord): NodePatch {
  const { node, ledger, findings } = current;
  const { annotations: wanted } = wantedMarks({ ...current, node: withoutPoolLabels(node) }, !!record.cordon);
  const theirKeys: string[] = Object.values(NVSENTINEL);
  const ours = {
    ...(isInPool(node) && filterMap(wanted, (key) => theirKeys.includes(key))),
    [NVSENTINEL.events]: eventsAnnotation(findings.counting.map(({ fault }) => fault)),
    ...repairsAnnotation(ledger),
  };
  // Over our marks, they have taken our cordon for someone else's, and would leave it.
  const shared = record.cordon === 'ours' && { [NVSENTINEL.cordonPreExisting]: null };
  const patch = annotationsPatch(node, {
    ...Object.fromEntries(unknownToThem(node, record).map((key) => [key, null])),
    ...(isLeftToNvsentinel(node) ? shared : ours),
    [RECORD_ANNOTATION]: null,
  });
  if (!ledger.hold) return patch;
  // They know no holds. But they leave a cordon that they take for someone else's, and repair no opted-out node.
  patch.metadata.annotations[NVSENTINEL.cordonPreExisting] = 'True';
  return withLabels(patch, { [THEIR_OPT_OUT.key]: THEIR_OPT_OUT.value });
}

/** They would never remove these. */
function unknownToThem({ metadata }: Node, record: MarkRecord): string[] {
  const known: string[] = [...Object.values(NVSENTINEL), REPAIRS_ANNOTATION];
  return Object.entries(metadata.annotations ?? {})
    .filter(([key, value]) => ownsAnnotation(record, key, value) && !known.includes(key))
    .map(([key]) => key);
}

/** Tells their remediation of our reboot, so that it requests no other for the same events. */
function repairsAnnotation(ledger: Ledger): Record<string, string> {
  const repair = lastRepair(ledger);
  if (repair?.task.provider !== 'resource' || repair.effect !== 'reboot') return {};
  const restart = { maintenanceCR: repair.name, createdAt: timeText(repair.createdAt), actionName: repair.ladder };
  return { [REPAIRS_ANNOTATION]: JSON.stringify({ equivalenceGroups: { restart } }) };
}
