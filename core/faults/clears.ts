import type { Clear, Ledger } from '../ledger.js';
import { oncePerObject } from '../once-per-object.js';
import { latest, NEVER, type Stamp } from '../stamp.js';
import { compareText } from '../text.js';
import { entitiesKey, isCheckWide } from './matching.js';

export const MAX_CLEARS = 1000;
const MAX_CLEARS_CHARS = 500_000;
const MAX_FLOORS = 1000;

const kindOf = oncePerObject(({ check, faultId, codes, entities }: Clear) =>
  JSON.stringify([check, faultId, codes.toSorted(), entitiesKey(entities)]),
);

/** Keeps the newest of each kind of clear, and none that a check-wide one has made pointless. */
export function mergeClears(clears: Clear[]): Clear[] {
  const newest = new Map<string, Clear>();
  const checkWideAt = new Map<string, Stamp>();
  for (const clear of clears) {
    const key = kindOf(clear);
    if (clear.at <= (newest.get(key)?.at ?? NEVER)) continue;
    newest.set(key, clear);
    if (isCheckWide(clear)) checkWideAt.set(clear.check, clear.at);
  }
  return [...newest.values()].filter(
    (clear) => isCheckWide(clear) || clear.at > (checkWideAt.get(clear.check) ?? NEVER),
  );
}

/** Forgets the oldest clears. Each leaves a floor, so that the fault it cleared cannot come back by redelivery. */
export function forgetSurplusClears(ledger: Ledger): Ledger {
  const clears = [...ledger.clears].sort(newestFirst);
  let chars = 0;
  const room = clears.findIndex((clear, index) => {
    chars += JSON.stringify(clear).length;
    return index >= MAX_CLEARS || chars > MAX_CLEARS_CHARS;
  });
  if (room === -1) return ledger;

  const byCheck = new Map<string, Stamp>();
  for (const { check, at } of [...ledger.floors, ...clears.slice(room)]) {
    byCheck.set(check, latest([at, byCheck.get(check) ?? NEVER]));
  }
  const floors = [...byCheck].map(([check, at]) => ({ check, at })).sort(newestFirst);
  return {
    ...ledger,
    clears: clears.slice(0, room),
    floors: floors.slice(0, MAX_FLOORS),
    floor: latest([ledger.floor, floors[MAX_FLOORS]?.at ?? NEVER]),
  };
}

function newestFirst(a: { at: Stamp }, b: { at: Stamp }): number {
  return compareText(b.at, a.at);
}
