/** What can explain a difference. docs/nvsentinel-compare.md has a row for each code. */

export const DELIBERATE = {
  'event-order': 'Lazaret orders events by their timestamps, and NVSentinel by their arrival.',
  'partial-clear': 'NVSentinel clears a fault only by one event that names all its entities and codes.',
  'entity-types': 'Lazaret clears a fault only by events that agree with it in every entity type that they share.',
  spelling: 'Lazaret reads entity types in any letter case, and version 0 as 1.',
  'one-report': "Lazaret goes by a fault's gravest and latest report, and NVSentinel acts on each.",
  'skip-override': 'NVSentinel does not heed quarantineOverrides.skip.',
  'force-label': 'NVSentinel fails to cordon for a forced event whose metadata has no usable creator_id.',
  'older-than-node': 'Lazaret leaves out a fault that is stamped before its Node was created.',
  unreadable: 'Lazaret skips a document that is not a valid event.',
  'opt-out': 'With an opt-out label Lazaret does nothing at all, and it catches up when the label goes.',
  'stale-cache': 'NVSentinel judged an event by the Node as it was before the event just ahead of it.',
  breaker: "NVSentinel's breaker halts releases too and forgets at a restart; Lazaret's does neither.",
  'marks-stay': 'NVSentinel keeps all marks until the last fault clears.',
  'first-marks': 'NVSentinel takes the cordon and taints from the first fault alone.',
  'taint-only': 'Lazaret drains and repairs only for a fault that cordons.',
  'drain-skip': 'Lazaret skips a drain only if all the faults that the repair is for ask for that.',
  'no-gpu-uuid': 'NVSentinel gives up on a COMPONENT_RESET that names no GPU_UUID, and on the drains behind it.',
  'drain-scope':
    'NVSentinel drains the first GPU that a COMPONENT_RESET names, and Lazaret all that its repair takes down.',
  'unmatched-pod': 'NVSentinel ignores a pod that none of its entries matches.',
  'unready-pod': 'NVSentinel ignores a pod that is not Ready, or stuck terminating.',
  'cleared-fault': 'NVSentinel repairs for an event even if its fault has cleared meanwhile.',
  'one-repair': 'Lazaret makes one repair for all the faults of a node, the strongest asked for.',
  attempts: 'Lazaret climbs a ladder of bounded length, with no need for a new event.',
};

export const SETTINGS = {
  'rule-sets': 'quarantine.ruleSets says otherwise.',
  overrides: 'An entry of overrides has changed the event.',
  'rule-waits': 'The rule set that matches acts only after its "for".',
  'cleared-by-repair': 'The rule set that matches has clearedBy: repair.',
  silence: 'The fault is silenced in Lazaret.',
  'drain-off': 'drain.enabled is false.',
  'remediation-off': 'remediation.enabled is false.',
  ladders: 'remediation.ladders or remediation.pools says otherwise.',
  'other-source': 'The fault comes from conditions, or from a sender that reaches only Lazaret.',
};

export const CAUSES = { ...DELIBERATE, ...SETTINGS };

export type Cause = keyof typeof CAUSES;

/** The cause of one part of a difference, or undefined if nothing accounts for that part. */
export type Finding = Cause | undefined;

/** A difference is explained only if each of its parts is. */
export function explanation(findings: Finding[]): Cause[] {
  return findings.every((finding) => finding !== undefined) ? [...new Set(findings)].sort() : [];
}
