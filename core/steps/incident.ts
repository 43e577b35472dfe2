/** A fault that may be another node's doing is cordoned like any, but not drained or repaired until that is settled. */
import { incidentOf, placeOf, type IncidentRule, type Symptom } from '../incidents/incident.js';
import { ruleFor } from '../incidents/symptoms.js';
import { isReady } from '../kubernetes.js';
import { chooseRepair } from '../repair/ladder.js';
import type { OpenSituation } from '../situation.js';
import { awaitLastRepair } from './after-repair.js';
import { awaitDeletion, repair } from './repair.js';
import { tidyUp } from './requests.js';
import { park, type Step } from './step.js';

/** `repair`, for the faults that no incident holds back. */
export function repairUnlessHeld(current: OpenSituation): Step | undefined {
  const { ledger, episode, node, policy, findings, now } = current;
  const held = policy.incidents.flatMap((rule) => {
    const symptom = episode.symptoms?.find((one) => one.rule === rule.name && !one.over && !one.letGo);
    const wait = symptom && waitFor(symptom, rule, current);
    return wait ? [{ rule, wait }] : [];
  });
  const shown = held.find(({ wait }) => wait.reason?.code === 'incident-unexplained') ?? held[0];
  if (!shown) return repair(current);

  const cordoning = findings.cordoning.filter(({ fault }) => {
    const rule = ruleFor(fault, episode, node, policy.incidents);
    return !held.some((one) => one.rule === rule);
  });
  // A node that is still down from a repair keeps its disrupt permit.
  const awaitBoot = (): Step | undefined =>
    isReady(node) ? undefined : awaitLastRepair(current, chooseRepair([], ledger, policy, now, node));
  const step =
    repair({ ...current, findings: { ...findings, cordoning } }) ??
    tidyUp(current, 'repair') ??
    awaitDeletion(current) ??
    awaitBoot() ??
    shown.wait;
  const until = Math.min(step.until ?? Infinity, ...held.map(({ wait }) => wait.until ?? Infinity));
  return { ...step, until: until === Infinity ? undefined : until };
}

function waitFor(symptom: Symptom, rule: IncidentRule, { ledger, incidents, now }: OpenSituation): Step | undefined {
  const where = placeOf({ ...rule, group: symptom.group });
  const window = (until: number): Step => park({ code: 'incident-window', rule: rule.name, where, until }, until);
  const found = incidentOf(ledger.node, symptom, incidents);
  if (found?.state === 'gathering') return window(found.until ?? now);
  if (!found || found.causes.includes(ledger.node)) {
    const until = symptom.seenAt + rule.within;
    return now < until ? window(until) : undefined;
  }

  const { name: incident, state, causes, asks, until } = found;
  if (until !== undefined) return park({ code: 'incident-clearing', incident, until }, until);
  if (state === 'repairing' && causes.length > 0) return park({ code: 'incident-cause', incident, causes });
  return park(
    asks === ledger.node
      ? { code: 'incident-unexplained', incident, where, causes }
      : { code: 'incident-asked', incident },
  );
}
