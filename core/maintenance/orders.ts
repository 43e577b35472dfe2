/** What a person can tell a maintenance. Each refuses with what can be done instead. */
import type { Signature } from '../controls.js';
import { inState, isOver, type Maintenance } from './maintenance.js';

export function pause(maintenance: Maintenance, order: Signature): Maintenance {
  if (isOver(maintenance) || maintenance.state === 'halted') throw refusal(maintenance);
  return { ...inState(maintenance, 'paused', order.at), order };
}

/** Forgives the failures so far. One that is done takes up the nodes that it has skipped. */
export function resume(maintenance: Maintenance, order: Signature): Maintenance {
  const { state, tally, round } = maintenance;
  const canResume = state === 'paused' || state === 'halted' || (state === 'done' && tally.skipped > 0);
  if (!canResume) throw refusal(maintenance);
  return {
    ...inState(maintenance, 'running', order.at),
    ...{ order, halt: undefined, endedAt: undefined },
    ...(state !== 'paused' && { round: round + 1, tally: { ...tally, failedThisRound: 0 } }),
  };
}

export function cancel(maintenance: Maintenance, order: Signature): Maintenance {
  if (maintenance.state === 'done') throw refusal(maintenance);
  return maintenance.state === 'cancelled' ? maintenance : { ...inState(maintenance, 'cancelled', order.at), order };
}

function refusal({ name, state }: Maintenance): Error {
  return new Error(`the maintenance ${name} is ${state}; see lazaret maintenance status ${name}`);
}
