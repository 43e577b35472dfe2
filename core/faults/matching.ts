import type { Entity, HealthEvent } from '../event.js';
import type { Clear, Fault } from '../ledger.js';
import { oncePerObject } from '../once-per-object.js';
import { earliest, latest, NEVER, type Stamp } from '../stamp.js';
import { compareText, digest } from '../text.js';

type ValuesByType = Map<string, Set<string>>;

export function checkOf({ agent, componentClass, checkName, version }: HealthEvent): string {
  return digest(JSON.stringify([agent, componentClass, checkName, version]));
}

/** Equal for the same entities in any order and with types in any letter case. */
export const entitiesKey = oncePerObject((entities: Entity[]): string => {
  const pairs = entities.map((entity) => JSON.stringify([entity.entityType.toLowerCase(), entity.entityValue]));
  return [...new Set(pairs)].sort().join();
});

export function isCheckWide(clear: Clear): boolean {
  return clear.faultId === undefined && clear.codes.length === 0 && clear.entities.length === 0;
}

/** The time before which the fault's sightings are known to be over. */
export function clearedBefore(fault: Fault, clears: Clear[], serialTypes: string[]): Stamp {
  const relevant = clears.filter((clear) => concerns(clear, fault));
  const whole = relevant.filter((clear) => clear.entities.length === 0).map((clear) => clear.at);
  return latest([...whole, clearedByEntities(fault, relevant, serialTypes)]);
}

/** Whether the clear has any bearing on the fault, alone or together with others. */
export function bearsOn(clear: Clear, fault: Fault, serialTypes: string[]): boolean {
  if (!concerns(clear, fault)) return false;
  return (
    clear.entities.length === 0 ||
    !!agreedTypes(byType(fault.event.entitiesImpacted), byType(clear.entities), serialTypes)
  );
}

function concerns(clear: Clear, fault: Fault): boolean {
  if (clear.faultId !== undefined) return clear.faultId === fault.id;
  if (clear.check !== fault.check) return false;
  if (fault.overflow) return isCheckWide(clear);
  return clear.codes.length === 0 || fault.event.errorCode.some((code) => setOf(clear.codes).has(code));
}

/** A fault on several devices is over once each of them has been reported healthy, by one event or by many. */
function clearedByEntities(fault: Fault, clears: Clear[], serialTypes: string[]): Stamp {
  if (clears.length === 0) return NEVER;
  const faulty = byType(fault.event.entitiesImpacted);
  const unreported = new Map<string, Set<string>>();
  const reportedAt = new Map<string, Stamp>();
  const comparedTypes: string[][] = [];

  // Newest first, so a type is healthy as of the clear that names the last of its values.
  for (const clear of clears.toSorted((a, b) => compareText(b.at, a.at))) {
    const healthy = byType(clear.entities);
    const types = agreedTypes(faulty, healthy, serialTypes);
    if (!types) continue;
    comparedTypes.push(types);
    for (const type of types) {
      if (reportedAt.has(type)) continue;
      const values = unreported.get(type) ?? new Set(faulty.get(type));
      for (const value of sharedKeys(values, healthy.get(type))) values.delete(value);
      unreported.set(type, values);
      if (values.size === 0) reportedAt.set(type, clear.at);
    }
  }
  return latest(comparedTypes.map((types) => earliest(types.map((type) => reportedAt.get(type) ?? NEVER))));
}

/**
 * The types by which the two are compared, if they agree in each. Serial numbers decide only when nothing else is shared,
 * so that a swapped card clears its slot.
 */
function agreedTypes(faulty: ValuesByType, healthy: ValuesByType, serialTypes: string[]): string[] | undefined {
  const shared = sharedKeys(faulty, healthy);
  const slots = shared.filter((type) => !inLowerCase(serialTypes).has(type));
  const types = slots.length > 0 ? slots : shared;
  const agree = (type: string): boolean => sharedKeys(faulty.get(type), healthy.get(type), 1).length > 0;
  return types.length > 0 && types.every(agree) ? types : undefined;
}

type Keyed = ValuesByType | Set<string>;

/** It costs as much as the smaller is long. */
function sharedKeys(a: Keyed | undefined, b: Keyed | undefined, enough = Infinity): string[] {
  if (!a || !b) return [];
  if (a.size > b.size) return sharedKeys(b, a, enough);
  const shared: string[] = [];
  for (const key of a.keys()) if (b.has(key) && shared.push(key) === enough) break;
  return shared;
}

const setOf = oncePerObject((codes: string[]) => new Set(codes));
const inLowerCase = oncePerObject((types: string[]) => new Set(types.map((type) => type.toLowerCase())));

const byType = oncePerObject((entities: Entity[]): ValuesByType => {
  const values: ValuesByType = new Map();
  for (const { entityType, entityValue } of entities) {
    const type = entityType.toLowerCase();
    values.set(type, (values.get(type) ?? new Set<string>()).add(entityValue));
  }
  return values;
});
