import { loadConfig } from '../config/load.js';
import { patternName } from '../config/patterns/compile.js';
import { incidentRuleName, overrideName } from '../config/rules.js';
import type { Config } from '../config/schema.js';
import { watchConfig, type ConfigWatcher } from '../config/watch.js';
import { canonical } from '../core/text.js';
import { failureLog } from '../platform/telemetry/failure-log.js';
import { log } from '../platform/telemetry/log.js';
import { metrics } from '../platform/telemetry/metrics.js';

const READ_AT_START = ['listen', 'auth', 'api', 'temporal', 'mongodb', 'kubernetes', 'nvsentinel', 'sweep'] as const;

/** The config, reloaded when its file changes or on SIGHUP. A bad one is refused, and the last good one stays. */
export class LiveConfig {
  current: Config;
  private readonly watcher?: ConfigWatcher;
  private readonly ruleLogs = new Map<string, (error: unknown) => void>();

  constructor(file: string | undefined) {
    const onRuleError = (ruleSet: string, message: string): void => this.reportRuleError(ruleSet, message);
    const refuse = (error: Error): void => {
      metrics.configReloads.inc({ result: 'refused' });
      log.error(`the changed config is refused, and the old one stays: ${error.message}`);
    };
    this.watcher =
      file === undefined ? undefined : watchConfig(file, process.env, (next) => this.apply(next), refuse, onRuleError);
    this.current = this.watcher?.initial ?? loadConfig(undefined, process.env, onRuleError);
    this.takeEffect();
    process.on('SIGHUP', () => this.watcher?.reload());
  }

  stop(): void {
    this.watcher?.stop();
  }

  private apply(next: Config): void {
    const ignored = READ_AT_START.filter((key) => canonical(next[key]) !== canonical(this.current[key]));
    if (ignored.length > 0) log.warn(`changes to ${ignored.join(', ')} take effect at the next start`);
    this.current = { ...next, ...Object.fromEntries(READ_AT_START.map((key) => [key, this.current[key]])) };
    this.takeEffect();
    metrics.configReloads.inc({ result: 'applied' });
    log.info('config reloaded');
  }

  private takeEffect(): void {
    const { quarantine, overrides, patterns, incidents, remediation, log: logging, warnings } = this.current;
    log.level = logging.level;
    for (const { text } of warnings) log.warn(text);
    // Alerts use `increase`, which misses the first count of a series that was not there before.
    const rules = [
      ...quarantine.ruleSets.map(({ name }) => name),
      ...overrides.map(overrideName),
      ...patterns.map(patternName),
      ...incidents.map(incidentRuleName),
    ];
    for (const name of rules) metrics.ruleErrors.inc({ rule_set: name }, 0);
    for (const action of Object.keys(remediation.actions))
      metrics.orders.inc({ purpose: 'repair', action, result: 'failed' }, 0);
  }

  private reportRuleError(ruleSet: string, message: string): void {
    metrics.ruleErrors.inc({ rule_set: ruleSet });
    const report = this.ruleLogs.get(ruleSet) ?? failureLog(`rule set ${ruleSet}`);
    this.ruleLogs.set(ruleSet, report);
    report(message);
  }
}
