import { Counter, exponentialBuckets, Gauge, Histogram, Registry } from 'prom-client';

export interface Makers {
  counter: <Label extends string>(name: string, help: string, ...labelNames: Label[]) => Counter<Label>;
  gauge: <Label extends string>(name: string, help: string, ...labelNames: Label[]) => Gauge<Label>;
  seconds: <Label extends string>(
    name: string,
    help: string,
    buckets?: number[],
    ...labels: Label[]
  ) => Histogram<Label>;
}

export const registry = new Registry();

/** Makers of registered metrics whose names start with `prefix`. */
export function makersFor(prefix: string): Makers {
  const registers = [registry];
  return {
    counter: (name, help, ...labelNames) => new Counter({ name: prefix + name, help, labelNames, registers }),
    gauge: (name, help, ...labelNames) => new Gauge({ name: prefix + name, help, labelNames, registers }),
    seconds: (name, help, buckets, ...labelNames) =>
      new Histogram({ name: `${prefix}${name}_seconds`, help, labelNames, registers, ...(buckets && { buckets }) }),
  };
}

/** Leaves the gauges out of scrapes until they are set again. A reset alone would show one with no labels as 0. */
export function hide(gauges: Gauge[]): void {
  for (const gauge of gauges) {
    gauge.reset();
    gauge.remove({});
  }
}

const { counter, gauge, seconds } = makersFor('lazaret_');

/** From a second to a week. */
const LONG_WAITS = [1, 5, 15, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 14_400, 43_200, 86_400, 259_200, 604_800];

/** No label takes a node name or a sender's text, so the number of series stays bounded. */
export const metrics = {
  events: counter('events_total', 'Health events taken in.', 'result'),
  refusedBatches: counter('refused_batches_total', 'Batches of events that were refused.', 'status'),
  alerts: counter('alerts_total', "Alerts in Alertmanager's notifications.", 'result'),
  eventSkew: seconds('event_skew', "From a sender's newest stamp to its arrival.", [1, 10, 60, 600, 3600], 'direction'),
  optedOutEvents: counter('opted_out_events_total', 'Events that were stored for opted-out nodes.', 'label'),
  ruleErrors: counter('rule_errors_total', 'Rule evaluations that failed, and so did not match.', 'rule_set'),
  configReloads: counter('config_reloads_total', 'Changes of the config file.', 'result'),
  stepFailures: counter('step_failures_total', 'Failed attempts at a step.', 'step'),
  episodes: counter('episodes_total', 'Episodes that have ended.', 'outcome'),
  timeToCordon: seconds('time_to_cordon', "From a fault's stamp to the cordon.", exponentialBuckets(0.01, 2, 18)),
  drainDuration: seconds('drain_duration', 'From the start of a drain until no pod is in the way.', LONG_WAITS),
  orders: counter('orders_total', 'Requests to providers that have ended.', 'purpose', 'action', 'result'),
  repairDuration: seconds('repair_duration', 'From the request for a repair to its success.', LONG_WAITS, 'action'),
  outOfService: seconds('out_of_service', 'From the first marks to the end of the episode.', LONG_WAITS),
  notifications: counter('notifications_total', 'Attempts to send a CloudEvent.', 'webhook', 'result'),
  sourceReached: gauge('source_reached_timestamp_seconds', 'Up to when a store of events has been read.', 'source'),
  info: gauge('build_info', 'Always 1.', 'version', 'role'),
  storeUp: gauge('store_up', '1 if this process could read MongoDB for this scrape.'),

  // Workers read these from the summary of `lazaret validate`.
  validationReady: gauge('validation_ready', '1 if the last validation found the cluster ready.'),
  validationChecks: gauge('validation_check_status', '1 for a pass, 0 for a failure or before any run.', 'check'),
  validationEndpoints: gauge('validation_endpoint_reachable', '1 if the endpoint answered.', 'endpoint', 'critical'),
  validationPairs: gauge('validation_netpol_pair_passed', '1 if allowed.', 'pair', 'direction', 'policy_side'),
  validationRanAt: gauge('validation_last_run_timestamp_seconds', 'When the last validation began; 0 if none has.'),
  validationDuration: gauge('validation_last_run_duration_seconds', 'How long the last validation took.'),
};

/** These are read from MongoDB at each scrape, so every replica reports the same. */
export const stateGauges = {
  nodes: gauge('nodes', 'Open nodes.', 'phase'),
  oldestWait: gauge('oldest_wait_seconds', 'The longest that a node has been in its present phase.', 'phase'),
  unseenAge: gauge('unseen_age_seconds', 'Age of the oldest fault that no worker has looked at.'),
  unmarkedAge: gauge('unmarked_age_seconds', 'Longest wait of a node for its marks, with no limit holding it.'),
  stuck: gauge('nodes_stuck', 'Nodes that need a person, or whose step has kept failing for five minutes.'),
  failing: gauge('nodes_failing', 'Nodes whose last attempt at a step failed.'),
  maintenances: gauge('maintenances', 'Maintenances that have not ended.', 'state'),
  maintenancesStuck: gauge('maintenances_stuck', 'Maintenances that have halted, or may miss their deadline.'),
  backlogAge: gauge('backlog_age_seconds', 'Age of the oldest event that is not yet folded or signalled.'),
  breakerTripped: gauge('breaker_tripped', '1 while the breaker is tripped.'),
  restored: gauge('restored', '1 while Lazaret stands still, because its database has been restored.'),
  utilization: gauge('limit_utilization', "Use of a limit's fullest group; 1 is full.", 'name', 'bound'),
  permits: gauge('permits', 'Permits that are out.', 'gate'),
  waiters: gauge('permit_waiters', 'Nodes that wait for a permit.', 'gate'),
  pauses: gauge('pauses', 'Pauses that are on.'),
  silences: gauge('silences', 'Silences that are on.'),
  agents: gauge('agents', 'Node agents that are heard, and that have gone silent.', 'state'),
};
