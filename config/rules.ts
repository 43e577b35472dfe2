import { isOwnAgent, OWN_AGENTS, type HealthEvent } from '../core/event.js';
import type { IncidentRule } from '../core/incidents/incident.js';
import type { Node } from '../core/kubernetes.js';
import type { ConditionPolicy, Override, RuleSet, Verdict } from '../core/policy.js';
import { clip } from '../core/text.js';
import type { EventFilter } from './cel/event-filter.js';
import { Predicate } from './cel/predicate.js';
import { eventAsCel, nodeAsCel, SHAPES_OF_FAULTS } from './cel/variables.js';
import type { WrittenIncidentRule } from './sections/incidents.js';

export type OnRuleError = (ruleSetName: string, message: string) => void;

export interface Rule {
  kind: 'HealthEvent' | 'Node';
  expression: Predicate;
}

export type WrittenRuleSet = Omit<RuleSet, 'evaluate'> & { match: { all: Rule[]; any: Rule[] } };
export type WrittenOverride = Omit<Override, 'evaluate' | 'readsNode'> & { when: Predicate };

export function compileRule(kind: Rule['kind'], expression: string): Rule {
  return { kind, expression: new Predicate(expression, [kind === 'Node' ? 'node' : 'event'], SHAPES_OF_FAULTS) };
}

export function compileRuleSet({ match, ...settings }: WrittenRuleSet, onRuleError?: OnRuleError): RuleSet {
  function evaluate(event: HealthEvent, node: Node | undefined): Verdict {
    if (isOwnAgent(event.agent)) {
      return { result: 'no-match', why: `rule sets do not apply to events from ${event.agent}` };
    }
    const judge = ({ kind, expression }: Rule): Verdict => {
      const values = kind === 'Node' ? node && { node: nodeAsCel(node) } : { event: eventAsCel(event) };
      return verdictOf(expression, values, (why) => onRuleError?.(settings.name, why));
    };
    // Either block fires the set.
    const alternatives = [match.all, ...match.any.map((rule) => [rule])].filter((rules) => rules.length > 0);
    return combine(alternatives, 'match', (rules) => combine(rules, 'no-match', judge));
  }
  return { ...settings, evaluate };
}

export function compileOverride({ when, ...settings }: WrittenOverride, onRuleError?: OnRuleError): Override {
  const readsNode = when.review.uses.includes('node');
  function evaluate(event: HealthEvent, node: Node | undefined): Verdict {
    const ofNode = readsNode ? node && { node: nodeAsCel(node) } : {};
    const values = ofNode && { ...ofNode, event: eventAsCel(event) };
    return verdictOf(when, values, (why) => onRuleError?.(overrideName(settings), why));
  }
  return { ...settings, readsNode, evaluate };
}

export function compileIncidentRule(
  { when, cause, ...settings }: WrittenIncidentRule,
  onRuleError?: OnRuleError,
): IncidentRule {
  const holds = (filter: EventFilter | undefined, event: HealthEvent): boolean =>
    !!filter && passes(filter, event, (why) => onRuleError?.(incidentRuleName(settings), why));
  const isCause = (event: HealthEvent): boolean => holds(cause, event);
  return { ...settings, isCause, isRelated: (event) => holds(when, event) || isCause(event) };
}

/** An expression that fails does not match. */
export function passes(filter: EventFilter, event: HealthEvent, onError: (why: string) => void): boolean {
  const outcome = filter.takes(event);
  if (outcome instanceof Error) onError(`${filter.shown} failed: ${clip(outcome.message, 300)}`);
  return outcome === true;
}

/** What it is called where rule sets are named too. */
export function overrideName({ name }: Pick<Override, 'name'>): string {
  return `override ${name}`;
}

/** With no values, it is the Node that is missing. An expression that fails does not match. */
function verdictOf(
  expression: Predicate,
  values: Parameters<Predicate['test']>[0] | undefined,
  onError: (why: string) => void,
): Verdict {
  if (!values) return { result: 'unknown', why: `depends on the Node: ${expression.shown}` };
  const outcome = expression.test(values);
  if (typeof outcome === 'boolean')
    return { result: outcome ? 'match' : 'no-match', why: `${expression.shown} is ${outcome}` };
  const why = `${expression.shown} failed: ${clip(outcome.message, 300)}`;
  onError(why);
  return { result: 'no-match', why };
}

/** Three-valued "or" if a match is decisive, and "and" if a no-match is. */
function combine<T>(parts: T[], decisive: 'match' | 'no-match', judge: (part: T) => Verdict): Verdict {
  const verdicts: Verdict[] = [];
  for (const part of parts) {
    const verdict = judge(part);
    if (verdict.result === decisive) return verdict;
    verdicts.push(verdict);
  }
  const unanimous = decisive === 'match' ? 'no-match' : 'match';
  const unknown = verdicts.find(({ result }) => result === 'unknown');
  return unknown ?? { result: unanimous, why: verdicts.map(({ why }) => why).join('; ') };
}

export function conditionName({ type, status }: ConditionPolicy): string {
  return `condition ${type}=${status}`;
}

export function conditionRuleSet(condition: ConditionPolicy): RuleSet {
  const { type, status } = condition;
  return {
    name: conditionName(condition),
    priority: 0,
    for: condition.for,
    clearedBy: 'monitor',
    cordon: true,
    evaluate: ({ agent, checkName, errorCode }) =>
      agent === OWN_AGENTS.conditions && checkName === type && errorCode[0] === status
        ? { result: 'match', why: `the Node's condition ${type} is ${status}` }
        : { result: 'no-match', why: `the event does not report the Node's condition ${type} as ${status}` },
  };
}

export function incidentRuleName({ name }: { name: string }): string {
  return `incident ${name}`;
}
