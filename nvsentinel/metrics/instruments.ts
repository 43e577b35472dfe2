/** NVSentinel's metric names and labels. Unlike ours, many have a series for each node. Loading this file shows them. */
import { exponentialBuckets } from 'prom-client';
import { makersFor, type Makers } from '../../platform/telemetry/metrics.js';

function forModule<T>(prefix: string, define: (makers: Makers) => T): T {
  return define(makersFor(prefix));
}

export const connector = forModule('nvsentinel_platform_connector_', ({ counter }) => ({
  gated: counter('metadata_skip_label_gated_total', 'Events for nodes that have an opt-out label.'),
}));

export const quarantine = forModule('fault_quarantine_', ({ counter, gauge, seconds }) => ({
  received: counter('events_received_total', 'Events that were stored, repeats included.'),
  processed: counter('events_successfully_processed_total', 'The same, since a stored event always takes effect.'),
  handling: seconds('event_handling_duration', 'Time to store a batch.'),
  errors: counter('processing_errors_total', 'Steps that began to fail, or failed in a new way.', 'error_type'),
  evaluations: counter('ruleset_evaluations_total', 'Reports of faults, by their event rules.', 'ruleset', 'status'),
  quarantined: counter('nodes_quarantined_total', 'Quarantines.', 'node'),
  unquarantined: counter('nodes_unquarantined_total', 'Releases.', 'node'),
  uncordoned: counter('nodes_manually_uncordoned_total', 'Cordons that someone else lifted.', 'node'),
  untainted: counter('nodes_manually_untainted_total', 'Taints that someone else removed.', 'node'),
  taintsApplied: counter('taints_applied_total', 'Taints added.', 'taint_key', 'taint_effect'),
  taintsRemoved: counter('taints_removed_total', 'Taints removed.', 'taint_key', 'taint_effect'),
  labelsApplied: counter('labels_applied_total', 'Labels of rule sets added.', 'label_key'),
  labelsRemoved: counter('labels_removed_total', 'Labels of rule sets removed.', 'label_key'),
  cordonsApplied: counter('cordons_applied_total', 'Cordons.'),
  cordonsRemoved: counter('cordons_removed_total', 'Cordons lifted.'),
  dryRuns: counter('dry_run_actions_total', 'Quarantines that dry run kept from happening.', 'action'),
  timeToMark: seconds('node_quarantine_duration', "From a fault's stamp to the first marks."),
  timeOut: seconds(
    'node_remediation_duration',
    'From the start of an episode to the release.',
    exponentialBuckets(10, 1.5, 27),
    'recommended_action',
  ),
  timeOutWithoutDrain: seconds(
    'node_remediation_duration_excluding_drain',
    'The same for a repaired node, without the time from its marks to its first repair.',
    exponentialBuckets(10, 1.5, 19),
    'recommended_action',
  ),
  backlog: gauge('event_backlog_count', 'Events that are stored and not yet folded.'),
  current: gauge('current_quarantined_nodes', '1 for each node with our marks.', 'node'),
  breakerState: gauge('breaker_state', '1 for the state that the breaker is in.', 'state'),
  breakerUse: gauge('breaker_utilization', 'Use of the fullest breaker window; 1 is full.'),
  breakerThreshold: gauge('breaker_threshold_nodes', 'How many nodes that window allows.', 'bound'),
}));

export const drainer = forModule('node_drainer_', ({ counter, gauge, seconds }) => ({
  received: counter('events_received_total', 'Drains begun.'),
  processed: counter('events_processed_total', 'Drains ended.', 'drain_status', 'node', 'drain_scope'),
  handling: seconds('event_handling_duration', 'From the start of a drain to its first report.'),
  errors: counter(
    'processing_errors_total',
    'Drains that began to fail, or failed in a new way.',
    'error_type',
    'node',
  ),
  cancelled: counter('cancelled_event_total', 'Drains that were no longer needed.', 'node', 'check_name'),
  eviction: seconds('pod_eviction_duration', 'From the start of a drain to its end.', exponentialBuckets(0.1, 2, 23)),
  deleted: counter('force_delete_pods_after_timeout', 'Pods that DeleteAfterTimeout deleted.', 'node', 'namespace'),
  partial: counter('partial_drains_total', 'Drains of one GPU.', 'node', 'entity_type', 'entity_value'),
  depth: gauge('queue_depth', 'Drains under way.'),
  awaitingTimeout: gauge('waiting_for_timeout', '1 while a pod is due to be deleted later.', 'node'),
  awaitingEnd: gauge('awaiting_completion_event_timestamp_seconds', 'Since when a pod is left to finish.', 'node'),
}));

export const remediation = forModule('fault_remediation_', ({ counter, seconds }) => ({
  received: counter('events_received_total', 'Repairs decided on.'),
  processed: counter('events_processed_total', 'Repairs requested, or given up before that.', 'cr_status', 'node_name'),
  handling: seconds('event_handling_duration', 'From the decision on a repair to its request.'),
  errors: counter(
    'processing_errors_total',
    'Requests that began to fail, or failed in a new way.',
    'error_type',
    'node_name',
  ),
  unsupported: counter('unsupported_actions_total', 'Quarantines for an action with no ladder.', 'action', 'node_name'),
  timeToRequest: seconds('cr_generate_duration', 'From the first marks to the request for a repair.'),
  logJobs: counter('log_collector_jobs_total', 'Collections of logs that have ended.', 'node_name', 'status'),
  logTime: seconds('log_collector_job_duration', 'How long they took.', undefined, 'node_name', 'status'),
  logErrors: counter('log_collector_errors_total', 'Those that did not succeed.', 'error_type', 'node_name'),
}));
