/** A sender's metadata may have keys that mean something to MongoDB or its driver. They are stored with a prefix. */
import type { HealthEvent } from '../../core/event.js';
import type { Ledger, Variant } from '../../core/ledger.js';

const PREFIX = '\u0001';

type Rename = (key: string) => string;

const escape: Rename = (key) =>
  key === '_bsontype' || key.startsWith('$') || key.startsWith(PREFIX) ? PREFIX + key : key;
const unescape: Rename = (key) => (key.startsWith(PREFIX) ? key.slice(1) : key);

export const eventToStore = (event: HealthEvent): HealthEvent => inEvent(event, escape);
export const eventFromStore = (event: HealthEvent): HealthEvent => inEvent(event, unescape);
export const ledgerToStore = (ledger: Ledger): Ledger => inLedger(ledger, escape);
export const ledgerFromStore = (ledger: Ledger): Ledger => inLedger(ledger, unescape);

function inLedger(ledger: Ledger, rename: Rename): Ledger {
  const inVariant = <Kind extends Variant>(variant: Kind): Kind => {
    const event = inEvent(variant.event, rename);
    return event === variant.event ? variant : { ...variant, event };
  };
  const faults = ledger.faults.map((fault) =>
    inVariant(fault.milder ? { ...fault, milder: fault.milder.map(inVariant) } : fault),
  );
  return { ...ledger, faults };
}

function inEvent(event: HealthEvent, rename: Rename): HealthEvent {
  if (Object.keys(event.metadata).every((key) => rename(key) === key)) return event;
  const entries = Object.entries(event.metadata).map(([key, value]) => [rename(key), value] as const);
  return { ...event, metadata: Object.fromEntries(entries) };
}
