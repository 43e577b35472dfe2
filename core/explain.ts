import { formatDuration } from './duration.js';
import { actionAskedBy, isRecordOnly, type HealthEvent } from './event.js';
import { describeFault, nameFault } from './faults/describe.js';
import { raiseFloor } from './faults/fold.js';
import type { Node } from './kubernetes.js';
import { emptyLedger, type Ledger } from './ledger.js';
import { reasonToStandAside } from './managed.js';
import { labelClashes, taintClashes } from './marks/clashes.js';
import { withoutPoolLabels } from './marks/pool.js';
import { withoutMarks } from './marks/record.js';
import { rankLabels, rankTaints } from './marks/wanted.js';
import { foldWithPatterns, progressWith, type Progress } from './patterns/progress.js';
import type { Policy, RuleSet, Verdict } from './policy.js';
import { explainWait } from './reasons/waits.js';
import { ladderFor } from './repair/ladder.js';
import { poolOf } from './repair/pools.js';
import { applyOverrides, needsNode } from './sources/overrides.js';
import { stampAt } from './stamp.js';

export interface EventExplanation {
  node: string;
  event: string;
  /** Up to the first that matches. The rule sets see the event as that has left it. */
  overrides: (Verdict & { name: string })[];
  ruleSets: (Verdict & { name: string })[];
  /** What would happen, in sentences. */
  outcome: string[];
}

export interface SequenceExplanation extends EventExplanation {
  /** Those that are about its check and code, with the events before it counted. */
  patterns: (Omit<Progress, 'fault'> & { fault?: EventExplanation })[];
}

/** Explains one event after another. Patterns remember those before. */
export class Explainer {
  private readonly ledgers = new Map<string, Ledger>();

  constructor(private readonly policy: Policy) {}

  next(sent: HealthEvent, node: Node | undefined): SequenceExplanation {
    const { policy } = this;
    const known = this.ledgers.get(sent.nodeName) ?? emptyLedger(sent.nodeName);
    const before = node ? raiseFloor(known, stampAt(Date.parse(node.metadata.creationTimestamp))) : known;
    const { event } = applyOverrides(sent, node, policy.overrides);
    const ledger = policy.patterns.length > 0 ? foldWithPatterns(before, [event], policy) : before;
    this.ledgers.set(sent.nodeName, ledger);
    const patterns = progressWith(event, ledger, policy.patterns).map(({ fault, ...progress }) => ({
      ...progress,
      ...(fault && { fault: explainEvent(fault, node, policy) }),
    }));
    return { ...explainEvent(sent, node, policy), patterns };
  }
}

/** What the config makes of one event on a node with no other fault. Without the Node, some rules cannot be decided. */
export function explainEvent(sent: HealthEvent, node: Node | undefined, policy: Policy): EventExplanation {
  const overriding = applyOverrides(sent, node, policy.overrides);
  const { outcome, ...explanation } = explainAsFolded(overriding.event, node, policy);
  const doubt = needsNode(overriding) ? ['Supposing that no override on the Node matches (--live checks them):'] : [];
  return { ...explanation, overrides: overriding.verdicts, outcome: [...doubt, ...outcome] };
}

function explainAsFolded(
  event: HealthEvent,
  node: Node | undefined,
  policy: Policy,
): Omit<EventExplanation, 'overrides'> {
  const subject = {
    node: event.nodeName,
    event: event.isHealthy ? `healthy: ${nameFault(event)}` : describeFault(event),
  };
  if (isRecordOnly(event)) {
    const cause =
      event.processingStrategy === 'EXECUTE_REMEDIATION' ? 'quarantineOverrides.skip' : event.processingStrategy;
    return { ...subject, ruleSets: [], outcome: [`It would only be recorded (${cause}).`] };
  }
  if (node && event.generatedTimestamp < stampAt(Date.parse(node.metadata.creationTimestamp))) {
    const cause = `the Node was created after it, at ${node.metadata.creationTimestamp}`;
    return { ...subject, ruleSets: [], outcome: [`It would only be recorded: ${cause}.`] };
  }
  if (event.isHealthy)
    return { ...subject, ruleSets: [], outcome: ['It would clear the earlier faults that it matches.'] };

  const theirs = node && withoutMarks(node);
  const judged = policy.quarantine.ruleSets.map((ruleSet) => ({
    ruleSet,
    verdict: ruleSet.evaluate(event, theirs && withoutPoolLabels(theirs)),
  }));
  const having = (...results: Verdict['result'][]): RuleSet[] =>
    judged.filter(({ verdict }) => results.includes(verdict.result)).map(({ ruleSet }) => ruleSet);
  const outcome = [
    ...(having('unknown').length > 0 ? ['Supposing that the rules on the Node hold (--live checks them):'] : []),
    ...consequences(event, having('match', 'unknown'), policy, theirs),
    ...restraint(node, policy),
  ];
  return { ...subject, ruleSets: judged.map(({ ruleSet, verdict }) => ({ name: ruleSet.name, ...verdict })), outcome };
}

function consequences(event: HealthEvent, ruleSets: RuleSet[], policy: Policy, theirs?: Node): string[] {
  const forced = event.quarantineOverrides?.force === true;
  if (!forced && ruleSets.length === 0) return ['No rule set matches, so the fault would be recorded and not count.'];
  const cordon = forced || ruleSets.some((ruleSet) => ruleSet.cordon);
  const wanted = [
    ...rankTaints(ruleSets).map((taint) => ({
      mark: `the taint ${taint.key}=${taint.value ?? ''}:${taint.effect}`,
      clashes: theirs && taintClashes(theirs, taint),
    })),
    ...rankLabels(ruleSets).map((label) => ({
      mark: `the label ${label.key}=${label.value}`,
      clashes: theirs && labelClashes(theirs, label),
    })),
  ];
  const marks = [...(cordon ? ['a cordon'] : []), ...wanted.flatMap(({ mark, clashes }) => (clashes ? [] : mark))];
  const waits = ruleSets.filter((ruleSet) => ruleSet.for > 0);
  return [
    `The node would get ${marks.join(', ') || 'only annotations'}${forced ? ', forced past the breaker' : ''}.`,
    ...wanted.flatMap(({ mark, clashes }) =>
      clashes ? `It would not get ${mark}, which it has with another value.` : [],
    ),
    ...waits.map((ruleSet) => `The rule set "${ruleSet.name}" acts only after ${formatDuration(ruleSet.for)}.`),
    cordon ? treatment(event, policy, theirs) : 'With no cordon, it would be neither drained nor repaired.',
  ];
}

function treatment(event: HealthEvent, policy: Policy, node?: Node): string {
  const drain = policy.drain.enabled && !event.drainOverrides?.skip ? 'It would be drained' : 'It would not be drained';
  if (!policy.remediation.enabled) return `${drain}. Repairs are switched off.`;
  const rungs = ladderFor({ event }, policy, node).map(({ name }) => name);
  const where = whereLadderHolds(policy, node);
  if (rungs.length === 0) return `${drain}. ${actionAskedBy(event)} has no ladder${where}, so it would need a person.`;
  return `${drain}. Its ladder${where} is: ${rungs.join(', then ')}.`;
}

function whereLadderHolds({ remediation }: Policy, node?: Node): string {
  const pool = poolOf(node, remediation);
  if (pool) return ` in the pool "${pool.selector}"`;
  return !node && remediation.pools.length > 0 ? ' outside the pools (--live checks them)' : '';
}

function restraint(node: Node | undefined, policy: Policy): string[] {
  const reason = node ? reasonToStandAside(node, policy) : policy.dryRun && ({ code: 'dry-run' } as const);
  return reason ? [`But first it would wait for ${explainWait(node?.metadata.name ?? '', reason).waitingFor}.`] : [];
}
