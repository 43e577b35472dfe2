import { ladderNames } from '../core/repair/pools.js';
import type { Severity } from '../core/sources/severity.js';
import { actionNamed, RECOMMENDED } from './compile.js';
import { quote, suggest, type KeyPath, type Problem } from './errors.js';
import { conditionName } from './rules.js';
import type { Settings } from './schema.js';
import { isLocal } from './sections/connections.js';

/** A check of the sections it names. It runs when those are valid, whatever is wrong with others. */
interface CrossCheck {
  needs: (keyof Settings)[];
  problems(settings: Settings): Problem[];
}

export const CROSS_CHECKS: CrossCheck[] = [
  { needs: ['listen', 'auth'], problems: unguardedListeners },
  { needs: ['drain', 'remediation'], problems: repairWithoutDrain },
  { needs: ['conditions', 'remediation'], problems: unknownConditionActions },
  { needs: ['conditions', 'quarantine'], problems: takenRuleSetNames },
  {
    needs: ['alertmanager', 'remediation'],
    problems: ({ alertmanager, remediation }) =>
      unknownLadders(alertmanager.rules, ['alertmanager', 'rules'], remediation),
  },
  {
    needs: ['nodeEvents', 'remediation'],
    problems: ({ nodeEvents, remediation }) => unknownLadders(nodeEvents, ['nodeEvents'], remediation),
  },
  {
    needs: ['overrides', 'remediation'],
    problems: ({ overrides, remediation }) => unknownLadders(overrides, ['overrides'], remediation),
  },
  { needs: ['cloudNotices', 'remediation'], problems: unknownNoticeActions },
  {
    needs: ['patterns', 'remediation'],
    problems: ({ patterns, remediation }) => unknownLadders(patterns, ['patterns'], remediation),
  },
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
  const known = [...new Set([...Object.keys(remediation.actions), ...ladderNames(remediation), ...RECOMMENDED])];
  return conditions.flatMap(({ action }, index) => {
    if (known.includes(actionNamed(action, remediation))) return [];
    const cause = `${quote(action)} is not a recommended action, a ladder or an action; ${suggest(action, known)}`;
    return [{ path: ['conditions', index, 'action'], cause }];
  });
}

function unknownNoticeActions({ cloudNotices, remediation }: Settings): Problem[] {
  const known = [...Object.keys(remediation.actions), ...ladderNames(remediation)];
  return cloudNotices.flatMap(({ action }, index) => {
    const unknown =
      !known.includes(action) && `${quote(action)} is not an action or a ladder; ${suggest(action, known)}`;
    const cause = remediation.enabled ? unknown : 'cannot run while remediation.enabled is false';
    return cause ? [{ path: ['cloudNotices', index, 'action'], cause }] : [];
  });
}

/** These faults are reports like a monitor's, and so can name a ladder but no single action. */
function unknownLadders(entries: Severity[], path: KeyPath, remediation: Settings['remediation']): Problem[] {
  const known = [...new Set([...RECOMMENDED, ...ladderNames(remediation)])].filter((name) => name !== 'CUSTOM');
  return entries.flatMap(({ recommendedAction: asked }, index) => {
    if (asked === undefined || known.includes(asked)) return [];
    const hint = asked in remediation.actions ? 'put that action in a ladder, and name that' : suggest(asked, known);
    const cause = `${quote(asked)} is not a recommended action or a ladder; ${hint}`;
    return [{ path: [...path, index, 'recommendedAction'], cause }];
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
