/** What a person should hear of right now. One cause is one need, however many nodes wait for it. */
import type { Restore, Signature } from '../controls.js';
import { isStanding, placeOf, type Incident } from '../incidents/incident.js';
import { progressText, type MaintenanceSummary } from '../maintenance/view.js';
import type { Phase } from '../phases.js';
import { describeIncident, incidentRemedies } from '../reasons/incidents.js';
import { refusalBy } from '../reasons/limits.js';
import { describeStandstill, RECONCILE } from '../reasons/restores.js';
import { isStuck, type Status } from '../status.js';
import { shownStatus, type StatusFields } from '../view.js';

export const TOPICS = ['phase', 'outcome', 'breaker', 'incident', 'maintenance'] as const;
export type Topic = (typeof TOPICS)[number];

export interface Need {
  /** The same for as long as the need lasts. */
  key: string;
  /** When this changes, it is told again. Nodes with the same gist can be one storm. */
  gist: string;
  /** `critical` stops the whole fleet, `error` waits for a person, and `warning` goes on by itself. */
  severity: 'critical' | 'error' | 'warning';
  title: string;
  cause: string;
  remedy?: string;
  /** Set if it is one node's need. */
  node?: string;
  /** Set if it is several nodes'. */
  nodes?: string[];
}

export interface Fleet {
  /** Each with the maintenance that it is in hand for, if any. */
  nodes: (StatusFields & { maintenance?: string })[];
  /** The open ones. */
  incidents: Incident[];
  maintenances: MaintenanceSummary[];
  trip?: Signature;
  /** While it is not reconciled. */
  restore?: Restore;
}

export interface Interests {
  topics: readonly Topic[];
  phases: readonly Phase[];
  /** Also of an incident that has no node in one of these phases. */
  everyIncident: boolean;
}

interface Waiting {
  node: string;
  status: Status;
  needsPerson: boolean;
}

export function needsOf(fleet: Fleet, { topics, phases, everyIncident }: Interests, now: number): Need[] {
  const maintenances = topics.includes('maintenance') ? fleet.maintenances.filter((one) => one.needsPerson) : [];
  const waiting = fleet.nodes.flatMap((fields): Waiting[] => {
    // A passing error is no news for someone who has been paged for this node.
    const isBlip = fields.status?.phase === 'needs-attention' && !fields.problem?.lasting;
    const status = isBlip ? fields.status : shownStatus(fields, now);
    if (status && mainReason(status) === 'deadline' && maintenances.some(({ name }) => name === fields.maintenance))
      return [];
    const needsPerson = isStuck(status, fields.problem, now);
    const isWanted = status && (phases.includes(status.phase) || (needsPerson && phases.includes('needs-attention')));
    return isWanted ? [{ node: fields.node, status, needsPerson }] : [];
  });
  const stops = topics.includes('breaker') ? stopsOf(fleet) : [];
  const incidents = topics.includes('incident') ? fleet.incidents : [];
  const unstopped = waiting.filter(({ status }) => !stops.some(({ key }) => key === stopBehind(status)));

  const inIncidents = new Set<string>();
  const ofIncidents = incidents.flatMap((incident) => {
    const names = new Set(incident.members.filter(isStanding).map(({ node }) => node));
    for (const name of names) inIncidents.add(name);
    const members = unstopped.filter(({ node }) => names.has(node));
    const asks = incident.asks !== undefined && phases.includes('needs-attention');
    const isTold = asks || members.length > 0 || everyIncident;
    // It is told once its cause is known, or known to be unknown.
    const isEarly = incident.state === 'gathering' && !members.some(({ needsPerson }) => needsPerson);
    return isTold && !isEarly ? [incidentNeed(incident, members)] : [];
  });
  const alone = topics.includes('phase') ? unstopped.filter(({ node }) => !inIncidents.has(node)) : [];
  return [...stops, ...ofIncidents, ...maintenances.map(maintenanceNeed), ...alone.map(nodeNeed)];
}

function stopsOf({ trip, restore }: Fleet): Need[] {
  const stop = (key: string, at: number, title: string, cause: string, remedy: string): Need[] => [
    { key, gist: String(at), severity: 'critical', title, cause, remedy },
  ];
  const { why, remedy } = refusalBy({ code: 'tripped', cause: `${trip?.by}: ${trip?.reason}` });
  return [
    ...(trip ? stop('breaker', trip.at, 'Quarantines and repairs have stopped', why, remedy) : []),
    ...(restore
      ? stop('restore', restore.noticedAt, 'The database has been restored', describeStandstill(restore), RECONCILE)
      : []),
  ];
}

function stopBehind({ reason }: Status): string | undefined {
  if (reason?.code === 'restored') return 'restore';
  return reason?.code === 'queued' && reason.refusal.reason?.code === 'tripped' ? 'breaker' : undefined;
}

/** A member that is stuck, such as a cause that no repair mends, needs a person in the incident's name. */
function incidentNeed(incident: Incident, members: Waiting[]): Need {
  const { name, asks, causes } = incident;
  const stuck = members.filter(({ node, needsPerson }) => needsPerson && node !== asks);
  const worst = asks === undefined ? (stuck.find(({ node }) => causes.includes(node)) ?? stuck[0]) : undefined;
  const severity = (asks ?? worst) ? 'error' : 'warning';
  return {
    key: `incident/${name}`,
    gist: severity,
    severity,
    title: `Incident ${name} in ${placeOf(incident)}${severity === 'error' ? ' needs a person' : ''}`,
    cause: describeIncident(incident) + (worst ? `; ${worst.node} waits for ${worst.status.waitingFor}` : ''),
    remedy: asks ? incidentRemedies(name).join(', or ') : (worst?.status.remedy ?? `lazaret incident status ${name}`),
    nodes: incident.members.map(({ node }) => node),
  };
}

function maintenanceNeed(maintenance: MaintenanceSummary): Need {
  const { name, state, waitingFor, remedy } = maintenance;
  const gist = state === 'halted' ? 'has halted' : 'may miss its deadline';
  const cause = `${progressText(maintenance)}; waiting for ${waitingFor}`;
  return {
    key: `maintenance/${name}`,
    gist,
    severity: 'error',
    title: `The maintenance ${name} ${gist}`,
    cause,
    remedy,
  };
}

function mainReason({ reason }: Status): string | undefined {
  return (reason?.code === 'alongside' ? reason.main : reason)?.code;
}

function nodeNeed({ node, status, needsPerson }: Waiting): Need {
  const { phase, waitingFor, remedy } = status;
  return {
    key: `node/${node}`,
    // In other phases the reason changes all the time.
    gist: needsPerson ? `needs-attention/${mainReason(status)}` : phase,
    severity: needsPerson ? 'error' : 'warning',
    title: `${node} ${needsPerson ? 'needs a person' : `is ${phase}`}`,
    cause: `waiting for ${waitingFor}`,
    remedy: remedy ?? `lazaret status ${node}`,
    node,
  };
}
