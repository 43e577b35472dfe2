import type { HistoryEntry } from '../history.js';
import { describeIncident, incidentRemedies } from '../reasons/incidents.js';
import { isStanding, type Incident, type IncidentState } from './incident.js';

/** An incident as `lazaret incident status` shows it. Times are RFC 3339. */
export interface IncidentView {
  name: string;
  rule: string;
  topologyKey: string;
  /** That label's value. */
  group: string;
  state: IncidentState;
  openedAt: string;
  /** Of the state. */
  since: string;
  summary: string;
  remedy?: string;
  /** The nodes that are taken to be at fault. */
  causes: string[];
  members: { node: string; fault: string; since: string; cleared: boolean }[];
}

export function incidentView(incident: Incident): IncidentView {
  const { name, rule, topologyKey, group, state, causes } = incident;
  const time = (at: number): string => new Date(at).toISOString();
  return {
    ...{ name, rule, topologyKey, group, state },
    openedAt: time(incident.openedAt),
    since: time(incident.since),
    summary: describeIncident(incident),
    remedy: state === 'needs-attention' ? incidentRemedies(name).join(', or ') : undefined,
    causes,
    members: incident.members.map((member) => {
      return { node: member.node, fault: member.fault, since: time(member.since), cleared: !isStanding(member) };
    }),
  };
}

/** What a review means to a reader. */
export function incidentChanges(before: Incident | undefined, after: Incident, at: number): HistoryEntry[] {
  const { name, state } = after;
  if (before?.state === state) return [];
  const nodes = after.members.map(({ node }) => node);
  return [
    {
      node: '',
      nodes,
      at,
      kind: 'incident',
      incident: { name, state },
      text: `incident ${name}: ${describeIncident(after)}`,
    },
  ];
}
