/** Settings that are valid, but cannot do what they were written for. They load, with a warning. */
import { allowsKind } from '../core/drain/terms.js';
import { RECOMMENDED_ACTIONS } from '../core/event.js';
import type { DrainPolicy } from '../core/policy.js';
import { ladderNames } from '../core/repair/pools.js';
import { includesTerms, matchesGlob } from '../core/selector.js';
import { BUILT_IN_WORKLOADS } from '../core/workloads/membership.js';
import { isMapping } from '../platform/mapping.js';
import { Predicate } from './cel/predicate.js';
import { RECOMMENDED } from './compile.js';
import { quote, slipFrom, suggest, type KeyPath, type Problem } from './errors.js';
import { patternSlips } from './patterns/slips.js';
import type { Settings } from './schema.js';
import { whyUnsafe } from './sections/api.js';

export interface Slip extends Problem {
  /** A rule that is switched on can never match. */
  neverMatches?: boolean;
}

/** Those of the kubelet, and of node-problem-detector's own configs. */
const CONDITION_TYPES = [
  ...['Ready', 'MemoryPressure', 'DiskPressure', 'PIDPressure', 'NetworkUnavailable'],
  ...['KernelDeadlock', 'ReadonlyFilesystem', 'CorruptDockerOverlay2', 'FrequentUnregisterNetDevice'],
  ...['FrequentKubeletRestart', 'FrequentDockerRestart', 'FrequentContainerdRestart'],
  ...['KubeletUnhealthy', 'ContainerRuntimeUnhealthy'],
];
const POD_OWNERS = ['Job', 'ReplicaSet', 'StatefulSet', 'DaemonSet', 'ReplicationController'];
/** These own pods only through another kind. */
const OWNERS_BELOW: Record<string, string> = { deployment: 'ReplicaSet', cronjob: 'Job', jobset: 'Job' };
const PLACEHOLDER = /\{\{[^{}]*\}\}|\$\{\w+\}/g;

export function slipsIn(settings: Settings): Slip[] {
  return [
    ...slipsInValues(settings, [], true),
    ...idleRuleSets(settings),
    ...misspeltConditions(settings),
    ...misspeltLadders(settings),
    ...agentsUnknownLadders(settings),
    ...settings.drain.policies.flatMap(idlePolicy),
    ...misspeltWorkloadKinds(settings),
    ...shadowed(settings.alertmanager.rules, ({ match }) => match, ['alertmanager', 'rules'], 'alerts'),
    ...shadowed(settings.remediation.pools, ({ selector }) => selector, ['remediation', 'pools'], 'nodes'),
    ...shadowedOverrides(settings),
    ...patternSlips(settings),
    ...[whyUnsafe(settings) ?? []].flat().map((cause) => ({ path: ['api', 'enabled'], cause })),
  ];
}

/** Looks at every setting, so that one which is added later needs no check of its own. */
function slipsInValues(value: unknown, path: KeyPath, enabled: boolean): Slip[] {
  if (value instanceof Predicate) {
    const { mistakes, neverMatches } = value.review;
    const effect = neverMatches ? 'can never match: ' : '';
    return mistakes.map((mistake) => ({ path, cause: effect + mistake, neverMatches: neverMatches && enabled }));
  }
  // A template's own variables are checked when it is read, and a connection string may hold a password.
  if (['template', 'goTemplate', 'uri'].includes(String(path.at(-1)))) return [];
  if (typeof value === 'string') return unfilledPlaceholders(value, path);
  if (Array.isArray(value)) return value.flatMap((item, index) => slipsInValues(item, [...path, index], enabled));
  if (!isMapping(value)) return [];
  return Object.entries(value).flatMap(([key, item]) =>
    slipsInValues(item, [...path, key], enabled && value.enabled !== false),
  );
}

function unfilledPlaceholders(text: string, path: KeyPath): Slip[] {
  const forVariables =
    path.at(-1) === 'url'
      ? 'give a fixed URL, whose receiver finds the node in the body of the call'
      : 'only the template of a resource or a Job has variables';
  return (text.match(PLACEHOLDER) ?? []).map((placeholder) => {
    const remedy = placeholder.startsWith('$') ? 'set it with a LAZARET_* variable, or use envsubst' : forVariables;
    return { path, cause: `${quote(placeholder)} is not filled in here, and is used as it is written; ${remedy}` };
  });
}

function idleRuleSets({ quarantine }: Settings): Slip[] {
  const cause = 'does nothing, since it has no taint or label either; did you mean shouldCordon: true?';
  return quarantine.ruleSets.flatMap(({ enabled, cordon, taint, label }, index) =>
    enabled && !cordon?.shouldCordon && !taint && !label
      ? [{ path: ['quarantine', 'ruleSets', index, 'cordon'], cause }]
      : [],
  );
}

function misspeltConditions({ conditions }: Settings): Slip[] {
  return conditions.flatMap(({ type, status }, index): Slip[] => {
    if (type === 'Ready' && status === 'True') {
      const cause = 'makes every healthy node faulty; did you mean False or Unknown?';
      return [{ path: ['conditions', index, 'status'], cause }];
    }
    const meant = type === 'NotReady' ? 'Ready, with the status False or Unknown' : slipFrom(type, CONDITION_TYPES);
    const cause = `${quote(type)} is not a condition that Kubernetes or node-problem-detector sets; did you mean ${meant}?`;
    return meant ? [{ path: ['conditions', index, 'type'], cause }] : [];
  });
}

function misspeltLadders(settings: Settings): Slip[] {
  const { remediation, conditions, validation, overrides, nodeEvents, alertmanager } = settings;
  const { action } = validation.events;
  const askedFor = [
    ...conditions.map((condition) => condition.action),
    ...[...overrides, ...nodeEvents, ...alertmanager.rules].map(({ recommendedAction }) => recommendedAction),
    ...askedByAgent(settings).map(({ name }) => name),
  ];
  const written = [
    ...Object.keys(remediation.ladders).map((name) => ({ name, path: ['remediation', 'ladders', name] })),
    ...remediation.pools.flatMap((pool, index) =>
      Object.keys(pool.ladders).map((name) => ({ name, path: ['remediation', 'pools', index, 'ladders', name] })),
    ),
  ];
  const ladders = written.flatMap(({ name, path }): Slip[] => {
    if (name === 'CUSTOM') return [{ path, cause: 'name the ladder after the customRecommendedAction that it is for' }];
    const meant = !askedFor.includes(name) && name !== action && slipFrom(name, RECOMMENDED);
    return meant ? [{ path, cause: `is used only for a custom action of that name; did you mean ${meant}?` }] : [];
  });
  const isKnown = action.toUpperCase() in RECOMMENDED_ACTIONS || ladderNames(remediation).includes(action);
  const meant = !isKnown && slipFrom(action, [...RECOMMENDED, ...ladderNames(remediation)]);
  const cause = `${quote(action)} has no ladder; did you mean ${meant}?`;
  return meant ? [...ladders, { path: ['validation', 'events', 'action'], cause }] : ladders;
}

/** No error, since the agent may be given its own section alone, without the ladders. */
function agentsUnknownLadders(settings: Settings): Slip[] {
  const known = [...new Set([...RECOMMENDED, ...ladderNames(settings.remediation)])];
  return askedByAgent(settings).flatMap(({ name, path }) =>
    known.includes(name) ? [] : [{ path, cause: `${quote(name)} has no ladder; ${suggest(name, known)}` }],
  );
}

function askedByAgent({ agent }: Settings): { name: string; path: KeyPath }[] {
  const entries = Object.entries(agent.codes).map(([key, code]) => [code, ['agent', 'codes', key]] as const);
  return [...entries, [agent.heartbeat, ['agent', 'heartbeat']] as const].flatMap(
    ([{ recommendedAction: name }, path]) =>
      name === undefined ? [] : [{ name, path: [...path, 'recommendedAction'] }],
  );
}

/** For a list in which the first entry applies whose selector fits. */
function shadowed<Entry>(entries: Entry[], selectorOf: (entry: Entry) => string, path: string[], what: string): Slip[] {
  const selectors = entries.map(selectorOf);
  return selectors.flatMap((selector, index) => {
    const before = selectors.slice(0, index).findIndex((earlier) => includesTerms(selector, earlier));
    const cause = `never applies, since ${path.at(-1)}[${before}] takes all its ${what}; put it before that one`;
    return before >= 0 ? [{ path: [...path, index], cause }] : [];
  });
}

function shadowedOverrides({ overrides }: Settings): Slip[] {
  return overrides.flatMap(({ when }, index) => {
    const before = overrides.slice(0, index).find((earlier) => ['true', when.shown].includes(earlier.when.shown));
    const cause = `never applies, since ${quote(before?.name)} takes all its events, and only the first match applies`;
    return before && !when.shown.endsWith('...') ? [{ path: ['overrides', index], cause }] : [];
  });
}

/** The pods that such a policy was to protect fall to another, or to the default. */
function idlePolicy(policy: DrainPolicy, index: number, policies: DrainPolicy[]): Slip[] {
  const path = ['drain', 'policies', index];
  const before = policies.slice(0, index).findIndex((earlier) => covers(earlier, policy));
  if (before >= 0) {
    return [{ path, cause: `never applies, since policies[${before}] takes all its pods; put it before that one` }];
  }
  return policy.ownerKinds.flatMap((kind, place) => {
    const lowered = kind.toLowerCase();
    if (POD_OWNERS.some((owner) => owner.toLowerCase() === lowered)) return [];
    const meant = Object.hasOwn(OWNERS_BELOW, lowered) ? OWNERS_BELOW[lowered] : slipFrom(kind, POD_OWNERS);
    const cause = `${quote(kind)} is not the direct owner of any pod; did you mean ${meant}?`;
    return meant ? [{ path: [...path, 'ownerKinds', place], cause }] : [];
  });
}

function misspeltWorkloadKinds({ drain }: Settings): Slip[] {
  const known = [...[...drain.workloads, ...BUILT_IN_WORKLOADS].map(({ kind }) => kind), ...POD_OWNERS];
  const below = new Map(Object.entries({ ...OWNERS_BELOW, trainjob: 'JobSet', rayjob: 'Ray', rayservice: 'Ray' }));
  return drain.policies.flatMap(({ workloadKinds }, index) =>
    workloadKinds.flatMap((kind, place) => {
      const meant = !allowsKind(known, [kind]) && (below.get(kind.toLowerCase()) ?? slipFrom(kind, known));
      const cause = `${quote(kind)} is not the kind of any workload; did you mean ${meant}?`;
      return meant ? [{ path: ['drain', 'policies', index, 'workloadKinds', place], cause }] : [];
    }),
  );
}

function covers(wide: DrainPolicy, narrow: DrainPolicy): boolean {
  const isGlob = /[*?]/.test(narrow.namespace);
  const hasKinds = (key: 'ownerKinds' | 'workloadKinds'): boolean =>
    wide[key].length === 0 || (narrow[key].length > 0 && narrow[key].every((kind) => allowsKind(wide[key], [kind])));
  return (
    (isGlob ? ['*', narrow.namespace].includes(wide.namespace) : matchesGlob(wide.namespace, narrow.namespace)) &&
    ['', narrow.podSelector].includes(wide.podSelector) &&
    hasKinds('ownerKinds') &&
    hasKinds('workloadKinds')
  );
}
