/** The step from valid settings to the `Config` that the product reads. */
import { RECOMMENDED_ACTIONS } from '../core/event.js';
import { spelledAs } from './fields.js';
import { compilePatterns } from './patterns/compile.js';
import { compileIncidentRule, compileOverride, compileRuleSet, conditionRuleSet, type OnRuleError } from './rules.js';
import type { Config, Settings } from './schema.js';

export const RECOMMENDED = Object.keys(RECOMMENDED_ACTIONS).filter((name) => name !== 'CUSTOM');

export function actionNamed(written: string, { actions }: Settings['remediation']): string {
  return written in actions ? written : String(spelledAs(RECOMMENDED, written));
}

export function compile(settings: Settings, onRuleError?: OnRuleError): Omit<Config, 'warnings'> {
  const conditions = settings.conditions.map((condition) => ({
    ...condition,
    action: actionNamed(condition.action, settings.remediation),
  }));
  const ruleSets = settings.quarantine.ruleSets.flatMap(({ enabled, version, cordon, ...set }) =>
    enabled ? [compileRuleSet({ ...set, cordon: cordon?.shouldCordon ?? false }, onRuleError)] : [],
  );
  return {
    ...settings,
    conditions,
    overrides: settings.overrides.map((override) => compileOverride(override, onRuleError)),
    incidents: settings.incidents.map((rule) => compileIncidentRule(rule, onRuleError)),
    patterns: compilePatterns(settings, onRuleError),
    quarantine: { ...settings.quarantine, ruleSets: [...ruleSets, ...conditions.map(conditionRuleSet)] },
  };
}
