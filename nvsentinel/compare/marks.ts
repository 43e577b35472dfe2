/** Compares the cordon, taints and labels. Their store has none of that, so it takes a node that both hold right now. */
import type { Node, Taint } from '../../core/kubernetes.js';
import { NVSENTINEL } from '../../core/marks/nvsentinel.js';
import { rankLabels, rankTaints, ruleSetsInForce } from '../../core/marks/wanted.js';
import type { Label, RuleSet } from '../../core/policy.js';
import type { Finding } from './causes.js';
import { faultsFrom, whyOnlyOurs, whyOnlyTheirs } from './fault-causes.js';
import type { Mismatch } from './notes.js';
import type { Report } from './report.js';
import type { Shadow } from './shadow.js';
import type { Sides } from './sides.js';
import { theirMarksOn } from './their-marks.js';
import { CACHE_LAG_MS } from './their-quarantine.js';

const CORDON = 'cordon';

export function judgeMarks(node: Node, sides: Sides): Mismatch | undefined {
  const { theirs, shadow, setting } = sides;
  const { earned } = theirs;
  const listed = theirMarksOn(node);
  if (!listed || shadow.isOptedOut || theirs.first.status === 'AlreadyQuarantined') return undefined;
  const { counting, cordoning } = shadow.findings;
  const set = named(node.metadata.annotations?.[NVSENTINEL.cordoned] === 'True', listed.taints, listed.labels);
  const wanted = marksOf(ruleSetsInForce(shadow.situation()), cordoning.length > 0);
  const { event } = theirs.first;
  const first = event ? marksOf(shadow.ruleSetsFor(event), event.quarantineOverrides?.force) : [];

  const whyExtra = (mark: string): Finding => {
    const fault = earned.get(mark);
    if (!fault) return 'rule-sets';
    const isOnlyTheirs = theirs.lists(fault) && faultsFrom(fault, counting, shadow).length === 0;
    return isOnlyTheirs ? whyOnlyTheirs(fault, shadow) : 'marks-stay';
  };
  const whyMissing = (mark: string): Finding[] => {
    if (earned.has(mark) && mark.startsWith('label')) return [set.some(hasKeyOf(mark)) ? 'marks-stay' : 'rule-sets'];
    if (earned.has(mark)) return [first.includes(mark) ? 'rule-sets' : 'first-marks'];
    const asking = counting.filter(({ ruleSets, forced }) => marksOf(ruleSets, forced).includes(mark));
    return asking.map((counted) => whyOnlyOurs(counted, shadow, setting));
  };
  const extra = set.filter((mark) => !wanted.includes(mark));
  // They leave their marks behind at a cancellation, and do not list them again.
  const present = named(false, node.spec.taints ?? [], []);
  const missing = wanted.filter((mark) => !set.includes(mark) && !present.includes(mark));
  if (extra.length + missing.length === 0) return undefined;
  return {
    decision: 'marks',
    nvsentinel: set.join(', ') || 'none',
    lazaret: wanted.join(', ') || 'none',
    about: earned.get([...extra, ...missing][0] ?? '') ?? theirs.first,
    findings: [...extra.map(whyExtra), ...missing.flatMap(whyMissing)],
  };
}

/** Just after a release they may take the node for quarantined still, and then list the fault and set no marks. */
export function judgeLostCordon({ theirs: { first, previous }, shadow }: Sides): Mismatch | undefined {
  if (first.status !== 'AlreadyQuarantined' || !previous) return undefined;
  const wanted = marksOf(ruleSetsInForce(shadow.situation()), shadow.findings.cordoning.length > 0);
  const isRightAfter = first.at <= (previous.drainedAt ?? previous.at) + CACHE_LAG_MS;
  const findings = [isRightAfter ? ('stale-cache' as const) : undefined];
  return { decision: 'marks', nvsentinel: 'none', lazaret: wanted.join(', '), about: first, findings };
}

/** Every mark that one of our rule sets gives for the event. */
export function marksEarnedBy({ event }: Report, shadow: Shadow): string[] {
  if (!event) return [];
  const ofRuleSets = shadow.ruleSetsFor(event).flatMap((ruleSet) => marksOf([ruleSet]));
  return [...marksOf([], event.quarantineOverrides?.force), ...ofRuleSets];
}

function marksOf(ruleSets: RuleSet[], isForced = false): string[] {
  return named(isForced || ruleSets.some(({ cordon }) => cordon), rankTaints(ruleSets), rankLabels(ruleSets));
}

function named(cordon: boolean, taints: Taint[], labels: Label[]): string[] {
  return [
    ...(cordon ? [CORDON] : []),
    ...taints.map(({ key, value = '', effect }) => `taint ${key}=${value}:${effect}`).sort(),
    ...labels.map(({ key, value }) => `label ${key}=${value}`).sort(),
  ];
}

function hasKeyOf(label: string): (mark: string) => boolean {
  return (mark) => mark.split('=')[0] === label.split('=')[0];
}
