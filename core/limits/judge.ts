import type { Controls } from '../controls.js';
import type { Bystanders } from '../incidents/limits.js';
import type { Node } from '../kubernetes.js';
import type { Policy } from '../policy.js';
import { refusalBy, type Refusal } from '../reasons/limits.js';
import type { BreakerState, Permit, PermitRequest } from './breaker-state.js';
import { BudgetTally } from './budgets.js';
import { Census, type Member } from './census.js';
import { GroupTurns } from './group-turns.js';
import { PermitQueue } from './queue.js';
import { disruptionStopped, tripRefusal } from './stops.js';
import { SlidingWindows } from './window.js';

export interface FleetSnapshot {
  /** By name. Undefined while the node cache is unsynced or stale. A Node that changes is a new object. */
  fleet: ReadonlyMap<string, Node> | undefined;
  faulty: Set<string>;
  bystanders?: Bystanders;
  controls: Controls;
  policy: Policy;
  now: number;
}

export const NO_FLEET = refusalBy({ code: 'no-fleet' });
const UNKNOWN_NODE = refusalBy({ code: 'unknown-node' });
const ROOM_FOR_CAUSE = refusalBy({ code: 'room-for-cause' });
const NOT_YOUR_TURN = refusalBy({ code: 'not-your-turn' });

/** Watches often break and recover within moments, which is not worth waking every queued node. */
const BRIEFLY_BLIND_MS = 5000;

/**
 * Answers requests. The whole queue is walked oldest first: room that a waiting node could use is kept for it,
 * but a permit goes only to a node that is asking now, and so is known to still want it.
 */
export function judge(state: BreakerState, requests: PermitRequest[], snapshot: FleetSnapshot): BreakerState {
  const { fleet, bystanders, controls, policy, now } = snapshot;
  const queue = new PermitQueue(state.permits, requests, now);
  if (!fleet?.size) return refuseAll(state, queue, now);

  const census = Census.of(fleet, policy);
  const budgets = new BudgetTally(
    census,
    [...snapshot.faulty].filter((node) => !bystanders?.explained.has(node)),
  );
  const turns = new GroupTurns(census, policy.budgets, queue.granted);
  const windows = new SlidingWindows(policy.breaker, state.window, census, now);
  let { trip } = state;
  for (const permit of queue.granted) budgets.take(permit);

  const leavesRoomForCause = (member: Member): boolean => {
    const courtesy = bystanders?.courtesies.get(member.node.metadata.name);
    if (!courtesy) return true;
    const { spare, sparesBreaker } = courtesy;
    return !budgets.refusalFor(member, 'quarantine', spare) && (!sparesBreaker || windows.hasRoomFor(member, spare));
  };
  const refuseQuarantine = (member: Member, asking: boolean): Refusal | undefined => {
    const refusal = trip ? tripRefusal(trip) : budgets.refusalFor(member, 'quarantine');
    if (refusal) return refusal;
    if (!leavesRoomForCause(member)) return ROOM_FOR_CAUSE;
    const reason = asking && windows.reasonToTrip(member);
    if (!reason) return windows.isReservedAgainst(member) ? NOT_YOUR_TURN : undefined;
    trip = { by: 'lazaret', at: now, reason };
    return tripRefusal(trip);
  };
  const refuseDisruption = (permit: Permit, member: Member): Refusal | undefined =>
    disruptionStopped(member.node.metadata.labels, trip, controls, policy, now) ??
    budgets.refusalFor(member, 'disrupt') ??
    (permit.planned && !member.marked ? budgets.refusalFor(member, 'quarantine') : undefined) ??
    turns.ask(permit, member);

  const answer = (permit: Permit): Permit => {
    const member = census.members.get(permit.node);
    if (member?.node.metadata.uid !== permit.uid) return queue.hold(permit, UNKNOWN_NODE);
    const asking = queue.isAsking(permit);
    const refusal = permit.gate === 'quarantine' ? refuseQuarantine(member, asking) : refuseDisruption(permit, member);
    if (refusal) return queue.hold(permit, refusal);

    budgets.take(permit);
    if (permit.gate === 'quarantine') windows[asking ? 'admit' : 'reserve'](member);
    if (!asking) return queue.call(permit);
    const groups = member.groups.map(({ key }) => key);
    return queue.grant(permit, groups);
  };

  const permits = [...queue.granted, ...queue.waiting.map(answer)];
  const usage = [...windows.usage(), ...budgets.usage(policy.budgets), ...turns.usage()];
  return { trip, window: windows.entries(), permits, usage, obeyed: state.obeyed };
}

function refuseAll(state: BreakerState, queue: PermitQueue, now: number): BreakerState {
  const { trip, blindSince = now } = state;
  const refusal = trip ? tripRefusal(trip) : NO_FLEET;
  const answered = queue.waiting.map((permit) => {
    const held = queue.hold(permit, refusal);
    return queue.isAsking(permit) || now - blindSince >= BRIEFLY_BLIND_MS ? held : permit;
  });
  return { ...state, blindSince, permits: [...queue.granted, ...answered] };
}
