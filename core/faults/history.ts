import { isOwnAgent, isRecordOnly, type HealthEvent } from '../event.js';
import { lastSeen, type Fault, type Ledger } from '../ledger.js';
import { listSome } from '../text.js';
import { describeFault } from './describe.js';

export interface FaultChange {
  kind: 'fault' | 'clear' | 'dropped';
  text: string;
  /** For a fault: who sent it, if a token told. */
  by?: string;
}

type Fate = 'cleared' | 'predates-machine' | 'no-node' | 'merged';

/** Only what a monitor or a repair has ended, or a person, is a clear. */
export function faultChanges(before: Ledger, after: Ledger): FaultChange[] {
  const gone = onlyIn(before, after).map((fault) => ({ event: fault.event, fate: fateOf(fault, before, after) }));
  const fates = [...new Set(gone.map(({ fate }) => fate))];
  const ends = fates.map((fate) => {
    const events = gone.filter((one) => one.fate === fate).map(({ event }) => event);
    return ending(fate, events, after);
  });
  const added = onlyIn(after, before).map(({ event }) => event);
  return [...ends, ...[...new Set(added.map(({ sentBy }) => sentBy))].map((by) => arrival(added, by))];
}

function arrival(events: HealthEvent[], by: string | undefined): FaultChange {
  const faults = listFaults(events.filter(({ sentBy }) => sentBy === by));
  return by === undefined ? { kind: 'fault', text: faults } : { kind: 'fault', by, text: `${faults}, sent by ${by}` };
}

/** The reports that a fold has left out because they are older than the machine. */
export function droppedOnArrival(ledger: Ledger, events: HealthEvent[]): FaultChange[] {
  const early = events.filter((one) => one.generatedTimestamp < ledger.floor && !one.isHealthy && !isRecordOnly(one));
  return early.length > 0 ? [ending(ledger.machine ? 'predates-machine' : 'no-node', early, ledger)] : [];
}

export const NO_SUCH_NODE = 'no Node has this name';

function onlyIn(here: Ledger, there: Ledger): Fault[] {
  const known = new Set(there.faults.map((fault) => fault.id));
  return here.faults.filter((fault) => !known.has(fault.id));
}

function fateOf(fault: Fault, before: Ledger, after: Ledger): Fate {
  if (lastSeen(fault) < after.floor) return after.machine ? 'predates-machine' : 'no-node';
  return after.clears === before.clears &&
    after.faults.some(({ overflow }) => overflow) &&
    !isOwnAgent(fault.event.agent)
    ? 'merged'
    : 'cleared';
}

function ending(fate: Fate, events: HealthEvent[], { floor }: Ledger): FaultChange {
  const faults = listFaults(events);
  if (fate === 'cleared') return { kind: 'clear', text: faults };
  if (fate === 'merged')
    return { kind: 'dropped', text: `${faults}: merged with others, to make room for a graver fault` };
  if (fate === 'no-node') return { kind: 'dropped', text: `${faults}: ${NO_SUCH_NODE}` };
  const times = `stamped ${inSeconds(events[0]?.generatedTimestamp ?? floor)}, before the Node was created at ${inSeconds(floor)}`;
  return { kind: 'dropped', text: `${faults}: ${times}. If it is about this machine, its sender's clock is behind` };
}

function listFaults(events: HealthEvent[]): string {
  return listSome(events.map(describeFault), 5, '; ');
}

function inSeconds(stamp: string): string {
  return `${stamp.slice(0, 19)}Z`;
}
