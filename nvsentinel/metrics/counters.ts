/** Counts what this process does under NVSentinel's names. Summed over replicas, they count the fleet. */
import { actionAskedBy, isRecordOnly, type IncomingEvent } from '../../core/event.js';
import type { Node, Taint } from '../../core/kubernetes.js';
import { firstSeen, type Ledger } from '../../core/ledger.js';
import { NVSENTINEL } from '../../core/marks/nvsentinel.js';
import type { NodePatch } from '../../core/marks/patch.js';
import { hasTaint, isMarked, RECORD_ANNOTATION } from '../../core/marks/record.js';
import type { Policy } from '../../core/policy.js';
import { episodeRequests } from '../../core/repair/episode-requests.js';
import { ladderFor } from '../../core/repair/ladder.js';
import { deadlineOf, isAttempt, type ProviderRequest } from '../../core/repair/request.js';
import { earliest, millisecondsOf, stampAt } from '../../core/stamp.js';
import { failureLog } from '../../platform/telemetry/failure-log.js';
import { happenings } from '../../platform/telemetry/happenings.js';
import { connector, drainer, quarantine, remediation } from './instruments.js';

export function countAsNvsentinel(policy: () => Policy): void {
  const report = failureLog('NVSentinel metrics');
  const safely =
    <Args extends unknown[]>(count: (...args: Args) => void) =>
    (...args: Args): void => {
      try {
        count(...args);
      } catch (error) {
        report(error);
      }
    };
  happenings
    .on(
      'eventsStored',
      safely((events, seconds) => countEvents(events, seconds, policy())),
    )
    .on(
      'nodePatched',
      safely((node, patch) => countMarks(node, patch, policy())),
    )
    .on(
      'ledgerSaved',
      safely((before, after) => countProgress(before, after, policy())),
    )
    .on('eventsOptedOut', (count) => connector.gated.inc(count))
    .on('podDeletedByPolicy', ({ spec, metadata }) =>
      drainer.deleted.inc({ node: spec.nodeName, namespace: metadata.namespace }),
    );
}

function countEvents(events: IncomingEvent[], seconds: number, policy: Policy): void {
  quarantine.received.inc(events.length);
  quarantine.processed.inc(events.length);
  quarantine.handling.observe(seconds);
  for (const event of events.filter((candidate) => !candidate.isHealthy && !isRecordOnly(candidate))) {
    const stamped = { ...event, generatedTimestamp: event.generatedTimestamp ?? stampAt(Date.now()) };
    for (const ruleSet of policy.quarantine.ruleSets) {
      const status = ruleSet.evaluate(stamped, undefined).result === 'no-match' ? 'failed' : 'passed';
      quarantine.evaluations.inc({ ruleset: ruleSet.name, status });
    }
  }
}

function countMarks(before: Node, { metadata, spec }: NodePatch, policy: Policy): void {
  const node = before.metadata.name;
  const { annotations, labels } = metadata;
  if (annotations[NVSENTINEL.uncordoned]) quarantine.uncordoned.inc({ node });
  else if (annotations[NVSENTINEL.untainted]) quarantine.untainted.inc({ node });
  else if (annotations[RECORD_ANNOTATION] === null) quarantine.unquarantined.inc({ node });
  else if (!isMarked(before)) quarantine.quarantined.inc({ node });

  if (spec.unschedulable !== undefined) quarantine[spec.unschedulable ? 'cordonsApplied' : 'cordonsRemoved'].inc();
  const was = before.spec.taints ?? [];
  const is = spec.taints === undefined ? was : (spec.taints ?? []);
  const onlyIn = (here: Taint[], there: Taint[]): { taint_key: string; taint_effect: string }[] =>
    here
      .filter((taint) => !hasTaint(there, taint))
      .map(({ key, effect }) => ({ taint_key: key, taint_effect: effect }));
  for (const taint of onlyIn(is, was)) quarantine.taintsApplied.inc(taint);
  for (const taint of onlyIn(was, is)) quarantine.taintsRemoved.inc(taint);
  for (const [key, value] of Object.entries(labels)) {
    if (!policy.quarantine.ruleSets.some(({ label }) => label?.key === key)) continue;
    quarantine[value === null ? 'labelsRemoved' : 'labelsApplied'].inc({ label_key: key });
  }
}

function countProgress(before: Ledger, after: Ledger, policy: Policy): void {
  countEpisode(before, after, policy);
  countDrain(before, after);
  for (const request of after.orders) {
    const earlier = before.orders.find(({ number }) => number === request.number);
    if (earlier?.state !== request.state) countRequest(earlier, request, after);
  }
  const { node, problem } = after;
  if (!problem || problem.message === before.problem?.message) return;
  const error_type = problem.step;
  if (error_type === 'drain') drainer.errors.inc({ error_type, node });
  else if (['order', 'follow', 'withdraw'].includes(error_type))
    remediation.errors.inc({ error_type, node_name: node });
  else quarantine.errors.inc({ error_type });
}

function countEpisode(before: Ledger, after: Ledger, policy: Policy): void {
  const { node, faults, episode } = after;
  if (episode?.quarantinedAt && !before.episode?.quarantinedAt && faults.length > 0) {
    quarantine.timeToMark.observe((episode.quarantinedAt - millisecondsOf(earliest(faults.map(firstSeen)))) / 1000);
    // A ledger does not tell the node's pool, so only what no pool has a ladder for is counted.
    const pooled = policy.remediation.pools.flatMap(({ ladders }) => Object.keys(ladders));
    const unrepairable = faults.filter(
      (fault) => ladderFor(fault, policy, undefined).length === 0 && !pooled.includes(actionAskedBy(fault.event)),
    );
    for (const action of new Set(unrepairable.map(({ event }) => actionAskedBy(event)))) {
      if (action !== 'NONE' && policy.remediation.enabled) remediation.unsupported.inc({ action, node_name: node });
    }
  }
  if (policy.dryRun && after.status?.phase === 'held' && before.status?.phase !== 'held') {
    quarantine.dryRuns.inc({ action: 'quarantine' });
  }
  if (!before.episode?.quarantinedAt || episode || after.lastEpisode?.outcome !== 'released') return;
  const { openedAt, quarantinedAt } = before.episode;
  const repair = episodeRequests(before).find(isAttempt);
  const labels = { recommended_action: repair?.ladder ?? 'NONE' };
  const total = after.lastEpisode.endedAt - openedAt;
  quarantine.timeOut.observe(labels, total / 1000);
  if (repair)
    quarantine.timeOutWithoutDrain.observe(labels, (total - Math.max(0, repair.createdAt - quarantinedAt)) / 1000);
}

function countDrain(before: Ledger, after: Ledger): void {
  const { node } = after;
  const [was, is] = [before.episode?.drain, after.episode?.drain];
  const same = was?.startedAt === is?.startedAt;
  const isDone = (drain: typeof was): boolean => drain?.report?.blockers.length === 0;
  const ended = (drain_status: string, gpus: string[]): void =>
    drainer.processed.inc({ drain_status, node, drain_scope: gpus.length > 0 ? 'partial' : 'full' });

  if (was && !same && !isDone(was)) {
    ended('cancelled', was.gpus);
    drainer.cancelled.inc({ node, check_name: before.faults[0]?.event.checkName ?? '' });
  }
  if (!is) return;
  if (!same) {
    drainer.received.inc();
    for (const entity_value of is.gpus) drainer.partial.inc({ node, entity_type: 'GPU_UUID', entity_value });
  }
  if (is.report && !(same && was?.report)) drainer.handling.observe(secondsSince(is.startedAt));
  if (isDone(is) && !(same && isDone(was))) {
    ended('drained', is.gpus);
    drainer.eviction.observe(secondsSince(is.startedAt));
  }
}

function countRequest(
  earlier: ProviderRequest | undefined,
  request: ProviderRequest,
  { node: node_name, episode }: Ledger,
): void {
  if (request.purpose === 'collect-logs' && (request.state === 'succeeded' || request.state === 'failed')) {
    const timedOut = Date.now() >= deadlineOf(request);
    const status = request.state === 'succeeded' ? 'success' : timedOut ? 'timeout' : 'failure';
    remediation.logJobs.inc({ node_name, status });
    remediation.logTime.observe({ node_name, status }, secondsSince(request.createdAt));
    if (status !== 'success') remediation.logErrors.inc({ error_type: status, node_name });
  }
  if (request.purpose !== 'repair') return;
  if (!earlier) remediation.received.inc();
  if (earlier?.state !== 'intended') return;
  const isCreated = request.state !== 'dropped' && request.state !== 'refused';
  remediation.processed.inc({ cr_status: isCreated ? 'created' : 'skipped', node_name });
  remediation.handling.observe(secondsSince(request.createdAt));
  if (isCreated) remediation.timeToRequest.observe(secondsSince(episode?.quarantinedAt ?? request.createdAt));
}

function secondsSince(time: number): number {
  return (Date.now() - time) / 1000;
}
