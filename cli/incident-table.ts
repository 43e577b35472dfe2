import { spanText } from '../core/duration.js';
import type { IncidentView } from '../core/incidents/view.js';
import { heading, type Line } from './output.js';

export function incidentTable(incidents: IncidentView[]): Line[] {
  const rows = incidents.map(({ name, state, since, members, summary }): Line => [
    name,
    { text: state, colour: state === 'needs-attention' ? 'red' : undefined },
    spanText(Date.now() - Date.parse(since)),
    String(members.filter(({ cleared }) => !cleared).length),
    summary,
  ]);
  return [heading('INCIDENT', 'STATE', 'FOR', 'NODES LEFT', 'WHAT'), ...rows];
}

export function incidentDetails(incident: IncidentView): Line[] {
  const { remedy, members, causes } = incident;
  const rows = members.map(({ node, fault, since, cleared }) => [
    node,
    causes.includes(node) ? 'cause' : 'member',
    since,
    cleared ? `${fault} (cleared)` : fault,
  ]);
  return [
    ...incidentTable([incident]),
    ...(remedy ? [`You can: ${remedy}`] : []),
    '',
    heading('NODE', 'PART', 'REPORTED', 'FAULT'),
    ...rows,
  ];
}
