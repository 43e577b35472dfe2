import { Counter, exponentialBuckets, Gauge, Histogram, Registry } from 'prom-client';

export const registry = new Registry();

function counter<Label extends string>(name: string, help: string, ...labelNames: Label[]): Counter<Label> {
  return new Counter({ name: `lazaret_${name}`, help, labelNames, registers: [registry] });
}

function gauge<Label extends string>(name: string, help: string, ...labelNames: Label[]): Gauge<Label> {
  return new Gauge({ name: `lazaret_${name}`, help, labelNames, registers: [registry] });
}

function seconds(name: string, help: string, buckets: number[]): Histogram {
  return new Histogram({ name: `lazaret_${name}_seconds`, help, buckets, registers: [registry] });
}

/** No label takes a node name or a sender's text, so the number of series stays bounded. */
export const metrics = {
  events: counter('events_total', 'Health events taken in.', 'result'),
  refusedBatches: counter('refused_batches_total', 'Batches of events that were refused.', 'status'),
  ruleErrors: counter('rule_errors_total', 'Rule evaluations that failed, and so did not match.', 'rule_set'),
  configReloads: counter('config_reloads_total', 'Changes of the config file.', 'result'),
  stepFailures: counter('step_failures_total', 'Failed attempts at a step.', 'step'),
  episodes: counter('episodes_total', 'Episodes that have ended.', 'outcome'),
  timeToCordon: seconds('time_to_cordon', "From a fault's stamp to the cordon.", exponentialBuckets(0.01, 2, 18)),

  // These are read from MongoDB at each scrape, so every replica reports the same.
  nodes: gauge('nodes', 'Open nodes.', 'phase'),
  backlogAge: gauge('backlog_age_seconds', 'Age of the oldest event that is not yet folded or signalled.'),
  breakerTripped: gauge('breaker_tripped', '1 while the breaker is tripped.'),
  utilization: gauge('limit_utilization', "Use of a limit's fullest group; 1 is full.", 'name', 'bound'),
  permits: gauge('permits', 'Permits that are out.', 'gate'),
  waiters: gauge('permit_waiters', 'Nodes that wait for a permit.', 'gate'),
  pauses: gauge('pauses', 'Pauses that are on.'),
  silences: gauge('silences', 'Silences that are on.'),
};
