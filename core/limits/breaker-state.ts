import type { Signature } from '../controls.js';
import type { Ledger } from '../ledger.js';
import type { Refusal } from '../reasons/limits.js';
import type { Gate } from './gates.js';

/** The breaker's records. */
export interface BreakerState {
  trip?: Trip;
  /** The nodes newly quarantined within the longer of the sliding windows. */
  window: { node: string; selected: boolean; at: number }[];
  permits: Permit[];
  /** How much of each limit is in use, for people and metrics. */
  usage: Usage[];
  /** Set while the node cache cannot be trusted. */
  blindSince?: number;
  /** The last command that changed anything, which may be delivered again. */
  obeyed?: Signature & { kind: string };
}

export type Trip = Signature;

export interface PermitRequest {
  node: string;
  uid: string;
  episode: number;
  gate: Gate;
  round: number;
  /** When the episode opened, which sorts the queue. */
  since: number;
  /** For planned work on a node with no fault. It goes last, and this one permit also covers its cordon. */
  planned?: true;
}

/** Queued until `grantedAt` is set. */
export interface Permit extends PermitRequest {
  askedAt: number;
  grantedAt?: number;
  refusal?: Refusal;
  place?: number;
  /** Since then room has been kept for this node, which has only to ask again. */
  calledAt?: number;
  /** Its machine has been replaced, and the permit is kept for the cool-down. */
  replacedAt?: number;
  /** The groups that the permit counts against. They outlast the Node. */
  groups: string[];
}

export type WindowBound = 'window' | 'long-window';

export interface Usage {
  name: string;
  group: string;
  bound: WindowBound | 'quarantined' | 'disrupting' | 'groups-disrupting' | 'unhealthy';
  used: number;
  allowed: number;
}

export const EMPTY_STATE: BreakerState = { window: [], permits: [], usage: [] };

export function isQueued(permit: Permit): boolean {
  return permit.grantedAt === undefined;
}

export function utilization({ used, allowed }: Usage): number {
  return allowed > 0 ? used / allowed : 1;
}

export function permitRequestFor(
  { node, episode, planned, faulty }: Pick<Ledger, 'node' | 'episode' | 'planned'> & { faulty?: boolean },
  gate: Gate,
): PermitRequest | undefined {
  if (!episode) return undefined;
  return {
    node,
    uid: episode.machineUid,
    episode: episode.number,
    gate,
    round: episode.rounds[gate],
    since: episode.openedAt,
    ...(gate === 'disrupt' && planned?.episode === episode.number && !faulty && { planned: true }),
  };
}

export function samePermit(a: PermitRequest, b: PermitRequest | undefined): boolean {
  return a.node === b?.node && a.uid === b.uid && a.gate === b.gate && a.episode === b.episode && a.round === b.round;
}

export function permitFor(ledger: Ledger, permits: Permit[], gate: Gate): Permit | undefined {
  const request = permitRequestFor(ledger, gate);
  return permits.find((permit) => samePermit(permit, request));
}
