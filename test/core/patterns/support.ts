import type { HealthEvent } from '../../../core/event.js';
import { emptyLedger, type Ledger } from '../../../core/ledger.js';
import { isDerived } from '../../../core/patterns/derived.js';
import { foldWithPatterns } from '../../../core/patterns/progress.js';
import type { Policy } from '../../../core/policy.js';
import { at, entities, fault, policyOf } from '../support.js';

export const [MINUTE, HOUR] = [60, 3600];

export const PACKS = policyOf({ patternPacks: ['gpu', 'nic'] });

/** As NVSentinel's monitor reports it, so many seconds after `NOW`. */
export function xid(code: number, seconds: number, more = '', gpu = 0, fields: Partial<HealthEvent> = {}): HealthEvent {
  const isFatal = ![13, 31, 43, 45, 157].includes(code);
  return fault({
    agent: 'syslog-health-monitor',
    checkName: 'SysLogsXIDError',
    errorCode: [String(code)],
    isFatal,
    recommendedAction: isFatal ? 'COMPONENT_RESET' : 'NONE',
    message: `Xid ${code}`,
    entitiesImpacted: entities(`PCI:0000:0${gpu}:00 GPU_UUID:GPU-${gpu} ${more}`),
    generatedTimestamp: at(seconds),
    ...fields,
  });
}

/** The entities of an Xid 74 with these bits set in one register. */
export function registers(register: number, bits: number[], link = 3): string {
  const word = (index: number) => (index === register ? bits.reduce((sum, bit) => sum + 2 ** bit, 0) : 0);
  const all = [0, 1, 2, 3, 4, 5, 6].map((index) => `REG${index}:${word(index).toString(2).padStart(32, '0')}`);
  return `NVLINK:${link} ${all.join(' ')}`;
}

/** An event that counts only as evidence. */
export function noise(seconds: number, about = 'DISK:a', fields: Partial<HealthEvent> = {}): HealthEvent {
  const mild = { checkName: 'Noise', isFatal: false, recommendedAction: 'NONE' } as const;
  return fault({ ...mild, entitiesImpacted: entities(about), generatedTimestamp: at(seconds), ...fields });
}

/** A config with one pattern over `noise`. */
export function noisy(pattern: object = {}, settings: object = {}): Policy {
  const base = { name: 'Noisy', checks: 'Noise', per: 'DISK', within: '1h', recommendedAction: 'RESTART_VM' };
  const hasMeasure = ['count', 'bursts', 'distinct', 'alone', 'repairs'].some((key) => key in pattern);
  return policyOf({ patterns: [{ ...base, ...(!hasMeasure && { count: 3 }), ...pattern }], ...settings });
}

export function oneByOne(events: HealthEvent[], policy: Policy, from: Ledger = emptyLedger('n1')): Ledger {
  return events.reduce((ledger, event) => foldWithPatterns(ledger, [event], policy), from);
}

export function matched(ledger: Ledger): string[] {
  return ledger.faults.filter(isDerived).map(({ event }) => event.checkName);
}
