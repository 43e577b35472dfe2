import { activeSilences, silences, type Controls } from '../controls.js';
import { actionAskedBy } from '../event.js';
import type { Node } from '../kubernetes.js';
import {
  firstSeen,
  firstSighting,
  lastSighting,
  type Episode,
  type Fault,
  type Ledger,
  type Variant,
} from '../ledger.js';
import { withoutPoolLabels } from '../marks/pool.js';
import { asItsEvidence, countsFrom } from '../patterns/derived.js';
import type { Policy, RuleSet } from '../policy.js';
import { lastRepair } from '../repair/episode-requests.js';
import { earliest, latest, millisecondsOf, NEVER, type Stamp } from '../stamp.js';
import { firstHeard, variantsOf } from './variants.js';

export interface Counted {
  fault: Fault;
  ruleSets: RuleSet[];
  forced: boolean;
}

/** What the rules make of a node's faults right now. */
export interface Findings {
  counting: Counted[];
  /** Those of `counting` that want the node cordoned, and so drained and repaired. */
  cordoning: Counted[];
  /** The rule set whose `for` ends first. */
  pending?: { ruleSet: string; until: number };
  streaks: Episode['streaks'];
}

export const NO_FINDINGS: Findings = { counting: [], cordoning: [], streaks: [] };

/** `node` must be without our marks, or a rule that reads taints or labels would undo its own match. */
export function applyRules(ledger: Ledger, node: Node, policy: Policy, controls: Controls, now: number): Findings {
  const silenced = ({ event }: Fault): boolean =>
    activeSilences(controls, now).some((silence) =>
      [event, asItsEvidence(event)].some((one) => silences(silence, one, node.metadata.labels)),
    );
  const heard = ledger.faults.filter((fault) => !silenced(fault));
  const faults = heard.filter((fault) => countsFrom(fault, policy.patterns) <= now);
  const findings: Findings = { counting: [], cordoning: [], streaks: [] };
  const judged = withoutPoolLabels(node);
  const matured = new Map<RuleSet, Set<Fault>>();
  const early = heard.length > faults.length ? heard.filter((fault) => countsFrom(fault, policy.patterns) > now) : [];
  const waitFor = ({ name }: RuleSet, until: number): void => {
    if (until < (findings.pending?.until ?? Infinity)) findings.pending = { ruleSet: name, until };
  };

  for (const ruleSet of policy.quarantine.ruleSets) {
    for (const fault of matchesOf(ruleSet, early, judged).keys()) waitFor(ruleSet, countsFrom(fault, policy.patterns));
    const matching = matchesOf(ruleSet, faults, judged);
    if (matching.size > 0 && ruleSet.for > 0) {
      const streak = extendStreak(ledger.episode, ruleSet, matching);
      const until = millisecondsOf(streak.since) + ruleSet.for;
      findings.streaks.push(streak);
      if (until > now) {
        waitFor(ruleSet, until);
        continue;
      }
    }
    matured.set(ruleSet, new Set(matching.keys()));
  }

  for (const fault of faults) {
    const ruleSets = [...matured].filter(([, matching]) => matching.has(fault)).map(([ruleSet]) => ruleSet);
    const counted = { fault, ruleSets, forced: isForced(fault) };
    if (counted.forced || ruleSets.length > 0) findings.counting.push(counted);
    if (counted.forced || ruleSets.some((ruleSet) => ruleSet.cordon)) findings.cordoning.push(counted);
  }
  return findings;
}

/**
 * The faults that might count, by their events alone, each under a signature of all that a decision could depend on.
 * While these signatures stay the same, a workflow has no need to hear of new events.
 */
export function suspectSignatures(ledger: Ledger, policy: Policy): Map<string, Fault> {
  const effectAt = lastRepair(ledger)?.effectAt ?? Infinity;
  const lines = new Map<string, Fault>();
  for (const fault of ledger.faults) {
    const { event } = fault;
    const results = variantsOf(fault).map((variant) =>
      policy.quarantine.ruleSets.map((ruleSet) => ruleSet.evaluate(variant.event, undefined).result),
    );
    const suspect = results.filter((ofVariant) => ofVariant.some((result) => result !== 'no-match'));
    if (!isForced(fault) && suspect.length === 0) continue;
    const relapsed = millisecondsOf(lastSighting(fault)) > effectAt;
    const asks = [event.isFatal, actionAskedBy(event), event.quarantineOverrides, event.drainOverrides];
    lines.set(JSON.stringify([fault.id, firstSeen(fault), firstSighting(fault), suspect, relapsed, asks]), fault);
  }
  return lines;
}

function isForced(fault: Fault): boolean {
  return fault.event.quarantineOverrides?.force === true;
}

/** The variants that match, by fault. Any of them will do, since no report clears another. */
function matchesOf(ruleSet: RuleSet, faults: Fault[], node: Node): Map<Fault, Variant[]> {
  const matches = new Map<Fault, Variant[]>();
  for (const fault of faults) {
    const variants = variantsOf(fault).filter(({ event }) => ruleSet.evaluate(event, node).result === 'match');
    if (variants.length > 0) matches.set(fault, variants);
  }
  return matches;
}

/** A streak goes on as long as one of the faults that match now was already there at the last look. */
function extendStreak(
  episode: Episode | undefined,
  ruleSet: RuleSet,
  matches: Map<Fault, Variant[]>,
): Episode['streaks'][number] {
  const variants = [...matches.values()].flat();
  const starts = [...matches.values()].map((ofFault) => earliest(ofFault.map(firstSighting)));
  const before = episode?.streaks.find((streak) => streak.ruleSet === ruleSet.name);
  const unbroken = before && earliest(starts) <= before.through;
  return {
    ruleSet: ruleSet.name,
    since: earliest([...(unbroken ? [before.since] : []), ...variants.map(unchangedSince)]),
    through: latest(starts),
  };
}

/**
 * A fault that has just come to ask for another action has not matched a rule about that action all along. Nor has one
 * whose sender's clock is behind matched before it arrived.
 */
function unchangedSince(variant: Variant): Stamp {
  const stamp = variant.sightings.find((one) => one > (variant.changedAfter ?? NEVER)) ?? lastSighting(variant);
  return latest([stamp, firstHeard(variant)]);
}
