import type { Entity, HealthEvent } from '../event.js';
import type { Clear, Fault } from '../ledger.js';
import { earliest, latest, NEVER, type Stamp } from '../stamp.js';
import { digest } from '../text.js';

type ValuesByType = Map<string, Set<string>>;

export function checkOf({ agent, componentClass, checkName, version }: HealthEvent): string {
  return digest(JSON.stringify([agent, componentClass, checkName, version]));
}

/** Equal for the same entities in any order and with types in any letter case. */
export function entitiesKey(entities: Entity[]): string {
  const pairs = entities.map((entity) => JSON.stringify([entity.entityType.toLowerCase(), entity.entityValue]));
  return [...new Set(pairs)].sort().join();
}

export function isCheckWide(clear: Clear): boolean {
  return clear.faultId === undefined && clear.codes.length === 0 && clear.entities.length === 0;
}

/** The time before which the fault's sightings are known to be over. */
export function clearedBefore(fault: Fault, clears: Clear[], serialTypes: string[]): Stamp {
  const relevant = clears.filter((clear) => concerns(clear, fault));
  const whole = relevant.filter((clear) => clear.entities.length === 0).map((clear) => clear.at);
  return latest([...whole, clearedByEntities(fault, relevant, serialTypes)]);
}

export function concerns(clear: Clear, fault: Fault): boolean {
  if (clear.faultId !== undefined) return clear.faultId === fault.id;
  if (clear.check !== fault.check) return false;
  if (fault.overflow) return isCheckWide(clear);
  return clear.codes.length === 0 || fault.event.errorCode.some((code) => clear.codes.includes(code));
}

/** A fault on several devices is over once each of them has been reported healthy, by one event or by many. */
function clearedByEntities(fault: Fault, clears: Clear[], serialTypes: string[]): Stamp {
  const faulty = byType(fault.event.entitiesImpacted);
  const healthyAt = new Map<string, Stamp>();
  const comparedTypes = new Map<string, string[]>();
  const slot = (type: string, value: string): string => JSON.stringify([type, value]);
  const slotsOf = (type: string): string[] => [...(faulty.get(type) ?? [])].map((value) => slot(type, value));

  for (const clear of clears) {
    const healthy = byType(clear.entities);
    const types = typesToCompare(faulty, healthy, serialTypes);
    const agreed = types.map((type) =>
      [...(healthy.get(type) ?? [])].filter((value) => faulty.get(type)?.has(value)).map((value) => slot(type, value)),
    );
    if (types.length === 0 || agreed.some((slots) => slots.length === 0)) continue;
    comparedTypes.set(JSON.stringify(types), types);
    for (const key of agreed.flat()) healthyAt.set(key, latest([healthyAt.get(key) ?? NEVER, clear.at]));
  }
  const allHealthyAt = (types: string[]): Stamp =>
    earliest(types.flatMap(slotsOf).map((key) => healthyAt.get(key) ?? NEVER));
  return latest([...comparedTypes.values()].map(allHealthyAt));
}

/** Serial numbers decide only when nothing else is shared, so that a swapped card clears its slot. */
function typesToCompare(faulty: ValuesByType, healthy: ValuesByType, serialTypes: string[]): string[] {
  const shared = [...faulty.keys()].filter((type) => healthy.has(type));
  const slots = shared.filter((type) => !serialTypes.some((serial) => serial.toLowerCase() === type));
  return slots.length > 0 ? slots : shared;
}

function byType(entities: Entity[]): ValuesByType {
  const values: ValuesByType = new Map();
  for (const { entityType, entityValue } of entities) {
    const type = entityType.toLowerCase();
    values.set(type, (values.get(type) ?? new Set<string>()).add(entityValue));
  }
  return values;
}
