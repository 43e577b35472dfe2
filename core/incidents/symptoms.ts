/** What one node has to say about incidents. */
import { nameFault } from '../faults/describe.js';
import type { Findings } from '../faults/findings.js';
import { isOwn } from '../faults/own-faults.js';
import { variantsOf } from '../faults/variants.js';
import type { Node } from '../kubernetes.js';
import { firstSeen, withEpisode, type Episode, type Fault, type Ledger } from '../ledger.js';
import { INCIDENT_WAITS } from '../reasons/incidents.js';
import { lastRepair } from '../repair/episode-requests.js';
import type { Snapshot } from '../situation.js';
import { earliest, millisecondsOf } from '../stamp.js';
import { incidentOf, type IncidentRule, type Symptom } from './incident.js';

/** The first rule that is about the fault, among those for which the node's rack is known. */
export function ruleFor(fault: Fault, episode: Episode, node: Node, rules: IncidentRule[]): IncidentRule | undefined {
  if (isOwn(fault)) return undefined;
  return rules.find(
    (rule) => groupOf(rule, episode, node) && variantsOf(fault).some(({ event }) => rule.isRelated(event)),
  );
}

/** Brings the episode's symptoms in line with its faults, and notes the incident that it belongs to. */
export function trackSymptoms({ ledger, policy, incidents, now }: Snapshot, node: Node, findings: Findings): Ledger {
  const { episode } = ledger;
  if (!episode || (policy.incidents.length === 0 && !episode.symptoms)) return ledger;
  const ruled = findings.cordoning.map(({ fault }) => ({
    fault,
    rule: ruleFor(fault, episode, node, policy.incidents),
  }));

  const standing = policy.incidents.flatMap((rule): Symptom[] => {
    const faults = ruled.filter((one) => one.rule === rule).map(({ fault }) => fault);
    const cause = faults.find((fault) => variantsOf(fault).some(({ event }) => rule.isCause(event)));
    const [leading, group] = [cause ?? faults[0], groupOf(rule, episode, node)];
    if (!leading || !group) return [];
    const known = episode.symptoms?.find((symptom) => symptom.rule === rule.name && !symptom.over);
    return [
      {
        key: `${rule.name}:${group}`,
        rule: rule.name,
        group,
        fault: nameFault({ ...leading.event, entitiesImpacted: [] }),
        since: Math.min(known?.since ?? Infinity, millisecondsOf(earliest(faults.map(firstSeen)))),
        seenAt: known?.seenAt ?? now,
        isCause: cause ? true : known?.isCause,
        hasOtherFaults: ruled.some((one) => !one.rule) || undefined,
        letGo: known?.letGo,
      },
    ];
  });
  // One that is over stays, since it names the incident that has to hear of that.
  const over = (episode.symptoms ?? [])
    .filter(({ rule }) => !standing.some((symptom) => symptom.rule === rule))
    .map((symptom): Symptom => ({ ...symptom, over: true }));
  const symptoms = [...standing, ...over];
  const joined = symptoms.flatMap((symptom) => incidentOf(ledger.node, symptom, incidents)?.name ?? []);
  return withEpisode(ledger, {
    symptoms: symptoms.length > 0 ? symptoms : undefined,
    incident: joined[0] ?? episode.incident,
    ...((ruled.some(({ fault, rule }) => !rule && !isOwn(fault)) || lastRepair(ledger)) && { hasOwnTrouble: true }),
  });
}

/** The label may go while the fabric is down or the node boots, so the episode remembers it. */
function groupOf({ name, topologyKey }: IncidentRule, episode: Episode, node: Node): string | undefined {
  const { labels = {} } = node.metadata;
  const known = episode.symptoms?.find(({ rule }) => rule === name)?.group;
  return known ?? (Object.hasOwn(labels, topologyKey) ? labels[topologyKey] : undefined);
}

export function symptomKeys({ episode }: Ledger): string[] {
  return episode?.symptoms?.map(({ key }) => key) ?? [];
}

/** A retry that is meant for a failing step, or for any other wait, must not start a repair. */
export function isHeldByIncident({ problem, status }: Ledger): boolean {
  return !problem && Object.hasOwn(INCIDENT_WAITS, status?.reason?.code ?? '');
}

export function letGo(ledger: Ledger): Ledger {
  return withEpisode(ledger, { symptoms: ledger.episode?.symptoms?.map((symptom) => ({ ...symptom, letGo: true })) });
}
