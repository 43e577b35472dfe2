/** What an incident is about, and what its nodes wait for. */
import { timeText } from '../duration.js';
import { isStanding, placeOf, type Incident } from '../incidents/incident.js';
import { listSome, plural } from '../text.js';
import { retryCommand } from './remedies.js';
import { asksPerson, says, type Words } from './words.js';

type Named = { incident: string };
type Causes = { causes: string[] };
type Until = { until: number };

export const INCIDENT_WAITS = {
  'incident-window': ({ rule, where, until }: { rule: string; where: string } & Until, node) =>
    says(
      'quarantined',
      `other nodes in ${where} to report a ${rule} fault too, until ${timeText(until)}`,
      repairNow(node),
    ),
  'incident-cause': ({ incident, causes }: Named & Causes, node) =>
    says(
      'held',
      `the repair of ${listSome(causes, 3)}, the cause of the incident ${incident}`,
      `lazaret status ${causes[0]}`,
      repairNow(node),
    ),
  'incident-clearing': ({ incident, until }: Named & Until, node) =>
    says(
      'held',
      `its fault to clear by ${timeText(until)}, now that the cause of the incident ${incident} has`,
      repairNow(node),
    ),
  'incident-unexplained': ({ incident, where, causes }: Named & Causes & { where: string }) =>
    asksPerson(`the incident ${incident} in ${where}: ${whyUnexplained(causes)}`, ...incidentRemedies(incident)),
  'incident-asked': ({ incident }: Named) =>
    says('held', `a person to look at the incident ${incident}`, ...incidentRemedies(incident)),
} satisfies Record<string, (parameters: never, node: string) => Words>;

function repairNow(node: string): string {
  return `to repair this node now, ${retryCommand(node)}`;
}

export function incidentRemedies(name: string): string[] {
  return [
    `mend what the nodes share, then lazaret incident release ${name} --reason TEXT`,
    `to repair them, lazaret incident retry ${name} --reason TEXT`,
  ];
}

function whyUnexplained(causes: string[]): string {
  return causes.length > 0
    ? `the others have not cleared with ${listSome(causes, 3)}, so they are not repaired`
    : 'no node stands out as the cause, so none is repaired';
}

export function describeIncident(incident: Incident): string {
  const { members } = incident;
  const faults = listSome([...new Set(members.map(({ fault }) => fault))].sort(), 3, '; ');
  return `${plural(members.length, 'node')} in ${placeOf(incident)} reported ${faults}; ${describeState(incident)}`;
}

function describeState({ state, causes, members, until = 0 }: Incident): string {
  const [cause, left] = [listSome(causes, 3), members.filter(isStanding)];
  switch (state) {
    case 'gathering':
      return `repairs wait for more reports until ${timeText(until)}`;
    case 'repairing':
      return left.some(({ node }) => causes.includes(node))
        ? `the cause is ${cause}, which is repaired first`
        : 'a person has asked for their repair';
    case 'clearing':
      return `the cause, ${cause}, has cleared, and the others have until ${timeText(until)}`;
    case 'needs-attention':
      return whyUnexplained(causes);
    case 'closed':
      return left.length > 0 ? `it is over, with ${plural(left.length, 'node')} left to repair` : 'all have cleared';
  }
}
