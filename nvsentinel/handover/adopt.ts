import { release } from '../../core/commands.js';
import { entityValues, isRecordOnly, type HealthEvent } from '../../core/event.js';
import { describeFault } from '../../core/faults/describe.js';
import { fold } from '../../core/faults/fold.js';
import { conditionOf, isReady, type Node, type Taint } from '../../core/kubernetes.js';
import { emptyLedger, firstSeen, withEpisode, type Fault, type Ledger } from '../../core/ledger.js';
import { NVSENTINEL } from '../../core/marks/nvsentinel.js';
import { annotationsPatch, unmarkPatch, type NodePatch } from '../../core/marks/patch.js';
import { isInPool } from '../../core/marks/pool.js';
import {
  filterMap,
  hasTaint,
  missingMarks,
  overrideOf,
  RECORD_ANNOTATION,
  RECORD_FORMAT,
  type MarkRecord,
} from '../../core/marks/record.js';
import { observe } from '../../core/observe.js';
import type { Action, Label, Policy } from '../../core/policy.js';
import { withRequest } from '../../core/repair/episode-requests.js';
import { intend } from '../../core/repair/intent.js';
import { finish, type ProviderRequest } from '../../core/repair/request.js';
import type { OpenSituation, Snapshot } from '../../core/situation.js';
import { millisecondsOf } from '../../core/stamp.js';
import { openSituation } from '../../core/steps/next-step.js';
import { canonical, digest } from '../../core/text.js';

/** Where their fault-remediation notes the requests that it has made. */
export const REPAIRS_ANNOTATION = 'latestFaultRemediationState';
const DRY_RUN_ANNOTATION = 'quarantineHealthEventDryRun';

/** What NVSentinel has done to a node. */
export interface TheirQuarantine {
  events: HealthEvent[];
  /** Those that it added, without those that it found there. */
  taints: Taint[];
  labels: Label[];
  /** Oldest first. */
  repairs: TheirRepair[];
}

export interface TheirRepair {
  /** The name of its resource. */
  name: string;
  createdAt: number;
  /** Our action that makes the same kind of resource. */
  action: string;
  task: Action;
  ladder: string;
  /** The GPUs that a reset was for. None means all. */
  gpuUuids: string[];
  /** Whether its resource is still there. */
  exists: boolean;
  finished: boolean;
}

export interface Adoption {
  /** To be stored before the patch is made, so that the workflow never sees our marks without the repairs. */
  ledger: Ledger;
  patch: NodePatch;
  /** `cleaned` if only their annotations were left, and are now removed. */
  result: 'adopted' | 'cleaned';
}

/** Makes their marks, faults and repairs ours. Throws if Lazaret would release a node that they hold. */
export function adopt(snapshot: Snapshot & { node: Node }, theirs: TheirQuarantine): Adoption {
  const { node, policy } = snapshot;
  const { serialEntityTypes } = policy.quarantine;
  const ledger = fold(snapshot.ledger, theirs.events, serialEntityTypes);
  const theirIds = fold(emptyLedger(ledger.node), theirs.events, serialEntityTypes).faults.map(({ id }) => id);
  const stillFaulty = ({ faults }: Ledger): Ledger['faults'] => faults.filter(({ id }) => theirIds.includes(id));
  const record = recordOf(node, theirs, policy, ledger.episode?.number ?? (ledger.lastEpisode?.number ?? 0) + 1);
  const marked = withRecord(node, record);

  const onlyRehearsed = node.metadata.annotations?.[DRY_RUN_ANNOTATION] !== undefined;
  if (onlyRehearsed || overrideOf(marked)) {
    const patch = unmarkPatch(marked, missingMarks(marked)) ?? annotationsPatch(node, { [RECORD_ANNOTATION]: null });
    return { ledger: onlyRehearsed ? ledger : release(ledger, stillFaulty(ledger)), patch, result: 'cleaned' };
  }

  const current = openSituation(observe({ ...snapshot, ledger, node: marked }));
  if (!current || current.episode.ending) throw new Error('an earlier episode is still ending; try again');
  refuseWhatWouldBeReleased(current, theirs.events, stillFaulty(current.ledger));
  const opened = withEpisode(current.ledger, { orphaned: undefined });
  return {
    ledger: theirs.repairs.reduce((ledger, repair) => withRepair({ ...current, ledger }, repair), opened),
    patch: takeOverPatch(node, { ...record, faults: current.findings.counting.map(({ fault }) => fault.id) }),
    result: 'adopted',
  };
}

/** Only a healthy event or a person may be the reason that one of their faults does not count. */
function refuseWhatWouldBeReleased(current: OpenSituation, events: HealthEvent[], standing: Fault[]): void {
  const { ledger, record, findings } = current;
  const refuse = (event: HealthEvent, why: string): never => {
    throw new Error(`${describeFault(event)} ${why}, so it would be released`);
  };
  for (const event of events) {
    if (isRecordOnly(event)) {
      const cause = event.quarantineOverrides?.skip ? 'quarantineOverrides.skip' : event.processingStrategy;
      refuse(event, `has ${cause}, for which Lazaret quarantines no node`);
    }
    if (event.generatedTimestamp < ledger.floor) refuse(event, 'is stamped before the Node was created');
  }
  const isUncordoned = record?.cordon && findings.cordoning.length === 0;
  const ignored = standing.find((one) => isUncordoned || !findings.counting.some(({ fault }) => fault.id === one.id));
  if (ignored) refuse(ignored.event, 'is silenced, or no rule set quarantines for it (see lazaret config explain)');
}

/** In the pool their annotations go at once, since their fault-quarantine would act on them. */
function takeOverPatch(node: Node, record: MarkRecord): NodePatch {
  if (!isInPool(node)) return annotationsPatch(node, { [RECORD_ANNOTATION]: canonical(record) });
  return annotationsPatch(node, {
    ...Object.fromEntries(Object.keys(record.annotations).map((key) => [key, null])),
    [RECORD_ANNOTATION]: canonical({ ...record, annotations: {} }),
  });
}

function recordOf({ metadata, spec }: Node, theirs: TheirQuarantine, policy: Policy, episode: number): MarkRecord {
  const { events, taints, labels, cordoned, cordonPreExisting, stateLabel } = NVSENTINEL;
  // While their drainer and remediation go on working, what those two write stays theirs.
  const takesRepairs = policy.remediation.enabled;
  const ownAnnotations = [events, taints, labels, cordoned, cordonPreExisting, DRY_RUN_ANNOTATION];
  const ownLabels = ['by', 'reason', 'timestamp'].map((name) => `${policy.quarantine.labelPrefix}cordon-${name}`);
  const annotations = filterMap(
    metadata.annotations,
    (key) => ownAnnotations.includes(key) || (takesRepairs && key === REPAIRS_ANNOTATION),
  );
  const isSet = (key: string): boolean => annotations[key]?.toLowerCase() === 'true';
  const acted = annotations[DRY_RUN_ANNOTATION] === undefined;
  return {
    format: RECORD_FORMAT,
    episode,
    faults: [],
    fingerprint: '',
    ...(acted && isSet(cordonPreExisting) ? { cordon: 'theirs' } : acted && isSet(cordoned) && { cordon: 'ours' }),
    // A missing taint must not pass for an override on a node that is still cordoned, and may be rebooting.
    taints: acted ? theirs.taints.filter((taint) => !spec.unschedulable || hasTaint(spec.taints, taint)) : [],
    labels: filterMap(
      metadata.labels,
      (key, value) =>
        ownLabels.includes(key) ||
        (takesRepairs && key === stateLabel) ||
        (acted && theirs.labels.some((label) => label.key === key && label.value === value)),
    ),
    annotations: Object.fromEntries(Object.entries(annotations).map(([key, value]) => [key, digest(value)])),
  };
}

function withRecord(node: Node, record: MarkRecord): Node {
  const annotations = { ...node.metadata.annotations, [RECORD_ANNOTATION]: canonical(record) };
  return { ...node, metadata: { ...node.metadata, annotations } };
}

/** A resource that is still there counts as running, whatever it says. The workflow reads its verdict as for our own. */
function withRepair(current: OpenSituation, repair: TheirRepair): Ledger {
  const { ledger, node, findings, now } = current;
  const { name, createdAt, action, task, ladder, exists } = repair;
  const onlyGpus = task.effect === 'gpu-reset' && repair.gpuUuids.length > 0 ? repair.gpuUuids : undefined;
  if (ledger.orders.some((request) => request.name === name)) return ledger;

  const served = findings.cordoning.filter(({ fault }) => {
    const onItsGpus = !onlyGpus || entityValues(fault.event, 'GPU_UUID').some((uuid) => onlyGpus.includes(uuid));
    return millisecondsOf(firstSeen(fault)) < createdAt + 1000 && onItsGpus;
  });
  const plan = {
    purpose: 'repair',
    action,
    effect: task.effect,
    ladder,
    faultIds: served.map(({ fault }) => fault.id),
  } as const;
  // Its time runs from now, or a long repair would be withdrawn the moment that it is adopted.
  const timeout = task.timeout + Math.max(0, now - createdAt);
  const intent = intend(current, { ...plan, task: { ...task, timeout } }, { namespace: '', pods: [] }, createdAt);
  const backSince = Date.parse(conditionOf(node, 'Ready')?.lastTransitionTime ?? '');
  // A quick reboot leaves the Ready condition as it was.
  const bootedAt = Math.max(isReady(node) ? backSince || 0 : 0, current.episode.watchedBoot?.since ?? 0);
  const hasBooted = repair.finished || bootedAt > createdAt;
  const request: ProviderRequest = {
    ...intent,
    name,
    // The boot that it was to end is not known if that has happened.
    values: {
      ...intent.values,
      name,
      gpuUuids: onlyGpus ?? intent.values.gpuUuids,
      bootId: hasBooted ? 'unknown' : intent.values.bootId,
    },
    ...(onlyGpus && { onlyGpus }),
    state: 'running',
    wasReady: true,
    leaseUntil: undefined,
  };
  return withRequest(ledger, exists ? request : finish(request, 'failed', { code: 'tried-by-nvsentinel' }, now));
}
