/** Several nodes of one rack that report related faults together. Times are epoch milliseconds. */
import type { HealthEvent } from '../event.js';

export interface IncidentRule {
  name: string;
  topologyKey: string;
  nodes: number;
  within: number;
  /** Of `when` or of `cause`. */
  isRelated(event: HealthEvent): boolean;
  isCause(event: HealthEvent): boolean;
}

/** A node's related faults under one rule, as its episode keeps them. */
export interface Symptom {
  /** The rule and the rack. Symptoms with one key are compared with each other. */
  key: string;
  rule: string;
  /** The value of the rule's topology key. */
  group: string;
  /** As in `SysLogsXIDError 145`. */
  fault: string;
  /** By the reports' stamps. */
  since: number;
  /** When we first saw it. The node's wait runs from here, so that the others are heard after an outage too. */
  seenAt: number;
  isCause?: true;
  /** The node also has a fault that no incident rule is about. */
  hasOtherFaults?: true;
  /** A person has said that this node is to be repaired. */
  letGo?: true;
  over?: true;
}

export const INCIDENT_STATES = ['gathering', 'repairing', 'clearing', 'needs-attention', 'closed'] as const;
export type IncidentState = (typeof INCIDENT_STATES)[number];

export interface Member extends Pick<Symptom, 'fault' | 'since' | 'seenAt' | 'isCause' | 'letGo'> {
  node: string;
  isAside?: true;
  /** When its related faults were seen to be over. */
  clearedAt?: number;
}

export interface Incident extends Pick<Symptom, 'key' | 'rule' | 'group'> {
  name: string;
  topologyKey: string;
  /** The stamp of its first report. */
  beganAt: number;
  openedAt: number;
  state: IncidentState;
  /** Of the state. */
  since: number;
  /** When the state ends by itself. */
  until?: number;
  /** By name. Those that have cleared stay. */
  members: Member[];
  /** The members that stand out from the others. */
  causes: string[];
  /** The one member that asks a person, for all. */
  asks?: string;
}

export function isOpen({ state }: Incident): boolean {
  return state !== 'closed';
}

export function isStanding({ clearedAt }: Member): boolean {
  return clearedAt === undefined;
}

/** A fault that clears and comes back is another symptom. */
export function lists({ members }: Incident, node: string, { seenAt }: Pick<Symptom, 'seenAt'>): boolean {
  return members.some((member) => member.node === node && member.seenAt === seenAt);
}

export function incidentOf(node: string, symptom: Symptom, incidents: Incident[] = []): Incident | undefined {
  return incidents.find(
    (incident) => incident.key === symptom.key && isOpen(incident) && lists(incident, node, symptom),
  );
}

/** The rack, as a label selector. */
export function placeOf({ topologyKey, group }: Pick<Incident, 'topologyKey' | 'group'>): string {
  return `${topologyKey}=${group}`;
}
