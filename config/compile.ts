/** What needs more than one section: checks across them, and the step from settings to a `Config`. */
import { RECOMMENDED_ACTIONS } from '../core/event.js';
import type { Endpoint } from '../core/policy.js';
import { quote, suggest, type KeyPath, type Problem } from './errors.js';
import { spelledAs } from './fields.js';
import { compileRuleSet, conditionName, conditionRuleSet, type OnRuleError } from './rules.js';
import type { Config, Settings } from './schema.js';
import { isLocal } from './sections/connections.js';

const RECOMMENDED = Object.keys(RECOMMENDED_ACTIONS).filter((name) => name !== 'CUSTOM');

/** A check of the sections it names. It runs when those are valid, whatever is wrong with others. */
export interface CrossCheck {
  needs: (keyof Settings)[];
  problems(settings: Settings): Problem[];
}

export const CROSS_CHECKS: CrossCheck[] = [
  { needs: ['listen', 'auth'], problems: unguardedListeners },
  { needs: ['drain', 'remediation'], problems: repairWithoutDrain },
  { needs: ['conditions', 'remediation'], problems: unknownConditionActions },
  { needs: ['conditions', 'quarantine'], problems: takenRuleSetNames },
  { needs: ['quarantine'], problems: labelsThatOptOut },
];

function unguardedListeners({ listen, auth }: Settings): Problem[] {
  const cause = 'is not a loopback address, so auth must be set; "auth: { mode: none }" lets anyone send events';
  return Object.entries(listen)
    .filter(([, address]) => !auth && !isLocal(address))
    .map(([key]) => ({ path: ['listen', key], cause }));
}

function repairWithoutDrain({ drain, remediation }: Settings): Problem[] {
  const cause = 'nodes are never repaired without a drain; set remediation.enabled to false too';
  return remediation.enabled && !drain.enabled ? [{ path: ['drain', 'enabled'], cause }] : [];
}

function unknownConditionActions({ conditions, remediation }: Settings): Problem[] {
  const known = [
    ...new Set([...Object.keys(remediation.actions), ...Object.keys(remediation.ladders), ...RECOMMENDED]),
  ];
  return conditions.flatMap(({ action }, index) => {
    if (known.includes(actionNamed(action, remediation))) return [];
    const cause = `${quote(action)} is not a recommended action, a ladder or an action; ${suggest(action, known)}`;
    return [{ path: ['conditions', index, 'action'], cause }];
  });
}

function takenRuleSetNames({ conditions, quarantine }: Settings): Problem[] {
  const taken = new Set(conditions.map(conditionName));
  const cause = 'is the name of the rule set for an entry of conditions';
  return quarantine.ruleSets.flatMap(({ name }, index) =>
    taken.has(name) ? [{ path: ['quarantine', 'ruleSets', index, 'name'], cause }] : [],
  );
}

function labelsThatOptOut({ quarantine }: Settings): Problem[] {
  const cause = 'is a key of skipNodeLabels; a node that Lazaret had opted out would never be released';
  return quarantine.ruleSets.flatMap(({ label }, index) =>
    quarantine.skipNodeLabels.some(({ key }) => key === label?.key)
      ? [{ path: ['quarantine', 'ruleSets', index, 'label', 'key'], cause }]
      : [],
  );
}

function actionNamed(written: string, { actions }: Settings['remediation']): string {
  return written in actions ? written : String(spelledAs(RECOMMENDED, written));
}

export function compile(settings: Settings, onRuleError?: OnRuleError): Config {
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
    quarantine: { ...settings.quarantine, ruleSets: [...ruleSets, ...conditions.map(conditionRuleSet)] },
  };
}

/** Replaces each setting that names a file by what `locate` makes of it. */
export function locateFiles(settings: Settings, locate: (file: string, path: KeyPath) => string): void {
  const { auth, kubernetes, drain, remediation, notifications } = settings;
  const locateSecret = (endpoint: Pick<Endpoint, 'secretFile'> | undefined, path: KeyPath): void => {
    if (endpoint?.secretFile) endpoint.secretFile = locate(endpoint.secretFile, [...path, 'secretFile']);
  };
  if (kubernetes.kubeconfig) kubernetes.kubeconfig = locate(kubernetes.kubeconfig, ['kubernetes', 'kubeconfig']);
  for (const key of ['certFile', 'keyFile'] as const) {
    if (auth?.tls) auth.tls[key] = locate(auth.tls[key], ['auth', 'tls', key]);
  }
  for (const [name, token] of Object.entries(auth?.staticTokens ?? {}))
    locateSecret(token, ['auth', 'staticTokens', name]);
  for (const [name, webhook] of Object.entries(notifications.webhooks)) {
    locateSecret(webhook, ['notifications', 'webhooks', name]);
  }
  locateSecret(drain.notice?.webhook, ['drain', 'notice', 'webhook']);
  for (const [name, action] of Object.entries(remediation.actions)) {
    if (action.provider === 'webhook') locateSecret(action, ['remediation', 'actions', name]);
  }
}
