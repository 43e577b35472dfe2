/** One action over many nodes, a few at a time. Times are epoch milliseconds. */
import type { Signature } from '../controls.js';
import type { Halt, Unavailable } from '../reasons/maintenance.js';
import type { Cloud } from './cloud-notices.js';
import type { Handover } from './work.js';

export const MAINTENANCE_STATES = ['waiting', 'running', 'paused', 'halted', 'done', 'cancelled'] as const;
export type MaintenanceState = (typeof MAINTENANCE_STATES)[number];

/** As people see a member. Fewer are stored. */
export const MEMBER_STATES = ['waiting', 'running', 'done', 'failed', 'skipped', 'cancelled'] as const;
export type MemberState = (typeof MEMBER_STATES)[number];

export const MAX_NODES = 20_000;
export const MAX_PARALLEL = 500;

export interface MaintenanceTerms {
  name: string;
  /** An action or a ladder. */
  action: string;
  reason: string;
  /** How its nodes were chosen. Those that get the labels later are not added. */
  selector?: string;
  maxParallel: number;
  /** So many nodes may fail. One more halts the rest. */
  maxFailures: number;
  notBefore?: number;
  deadline?: number;
  /** The cloud's notice that it answers. Such a one starts as late as its deadline safely allows. */
  notice?: { cloud: Cloud; key: string };
}

/** Its size does not grow with the number of its nodes, which are stored apart. */
export interface Maintenance extends MaintenanceTerms {
  id: string;
  by: string;
  createdAt: number;
  /** If it has only one. */
  onlyNode?: string;
  state: MaintenanceState;
  since: number;
  /** The last pause, resume or cancel. */
  order?: Signature;
  halt?: Halt;
  /** Each resume begins a new one, and only its failures count. */
  round: number;
  handovers: number;
  /** The nodes that have been handed to their workflows. A node is stored here before it hears of that. */
  active: ActiveNode[];
  tally: Tally;
  /** While it is `waiting`. */
  startsAt?: number;
  /** Since when it has looked as if it will miss its deadline. */
  atRiskSince?: number;
  /** When the last of its nodes came back from their workflows. */
  endedAt?: number;
  /** Its retention runs from here, since its notice still stood. */
  keptAt?: number;
}

export interface ActiveNode {
  node: string;
  uid: string;
  place: number;
  handover: number;
  since: number;
}

export interface Tally {
  /** Those that are active too. */
  waiting: number;
  done: number;
  failed: number;
  skipped: number;
  failedThisRound: number;
  /** How long a node that is done has taken, on average. */
  meanTime?: number;
}

/** One node of a maintenance. Those that wait go in the order of `deferred`, `place`, `load` and `order`. */
export interface Member {
  node: string;
  uid: string;
  state: 'waiting' | 'done' | 'failed' | 'skipped';
  /** It could not be had when its turn came, so the others go first. */
  deferred: boolean;
  unavailable?: Unavailable;
  /** Its rack, where a budget takes one rack at a time. */
  place: number;
  load: number;
  order: number;
  /** When its load was last looked at. */
  lookedAt: number;
  /** The handover that ended so, and the round in which it did. */
  handover?: number;
  round?: number;
  why?: string;
  /** It has failed, and a person may yet see it through. */
  open?: boolean;
  took?: number;
}

export function newMaintenance(
  terms: MaintenanceTerms,
  members: Member[],
  id: string,
  by: string,
  now: number,
): Maintenance {
  return {
    ...terms,
    ...{ id, by, createdAt: now, state: 'waiting', since: now, round: 0, handovers: 0, active: [] },
    onlyNode: members.length === 1 ? members[0]?.node : undefined,
    tally: { waiting: members.length, done: 0, failed: 0, skipped: 0, failedThisRound: 0 },
  };
}

export function handoverOf({ name, id }: Maintenance, number: number): Handover {
  return { maintenance: name, maintenanceId: id, number };
}

export function isOver({ state }: Pick<Maintenance, 'state'>): boolean {
  return state === 'done' || state === 'cancelled';
}

export function inState(maintenance: Maintenance, state: MaintenanceState, now: number): Maintenance {
  return state === maintenance.state ? maintenance : { ...maintenance, state, since: now };
}
