/** Patterns that load, and cannot do what they were written for. */
import { CODE_NAMES, lookUp } from '../../core/detection/codes.js';
import { PATTERNS_AGENT } from '../../core/event.js';
import { CODE } from '../../core/patterns/pattern.js';
import { faultFor } from '../../core/patterns/wording.js';
import { listSome } from '../../core/text.js';
import { compile } from '../compile.js';
import { quote, slipFrom, type KeyPath, type Problem } from '../errors.js';
import type { Settings } from '../schema.js';
import type { WrittenPattern } from '../sections/patterns.js';
import { compilePattern, patternsOfPack } from './compile.js';

/** Those that the agent and NVSentinel's monitors send. */
const ENTITY_TYPES = ['GPU', 'GPU_UUID', 'PCI', 'GPC', 'TPC', 'SM', 'NVLINK', 'NVSWITCH', 'NIC', 'NICPort', 'DISK'];
const REGISTERS = [0, 1, 2, 3, 4, 5, 6].map((number) => `REG${number}`);
const CHECKS = [
  ...new Set(CODE_NAMES.map((code) => lookUp(code as Parameters<typeof lookUp>[0]).check)),
  ...['SysLogsXIDError', 'SysLogsSXIDError', 'EthernetStateCheck', 'EthernetDegradationCheck'],
];

export function patternSlips(settings: Settings): Problem[] {
  const { patterns, patternPacks } = settings;
  if (patterns.length + patternPacks.length === 0) return [];
  const { ruleSets } = compile(settings).quarantine;
  const isIgnored = (one: WrittenPattern): boolean => {
    const fault = {
      ...faultFor(compilePattern(one), { entities: [] }, 'node'),
      generatedTimestamp: '1970-01-01T00:00:00.000000000Z',
    };
    return one.isFatal && ruleSets.every((ruleSet) => ruleSet.evaluate(fault, undefined).result === 'no-match');
  };
  const ignored = (all: WrittenPattern[], path: KeyPath): Problem[] => {
    const names = all.filter(isIgnored).map(({ name }) => name);
    const cause = `no rule set matches the faults of ${listSome(names, 2)}; add one for event.agent == '${PATTERNS_AGENT}' && event.isFatal`;
    return names.length > 0 ? [{ path, cause }] : [];
  };
  return [
    ...patterns.flatMap((one, index) => [
      ...misspelt(one, ['patterns', index]),
      ...ignored([one], ['patterns', index]),
    ]),
    ...patternPacks.flatMap((pack, index) => ignored(patternsOfPack(pack, settings), ['patternPacks', index])),
  ];
}

function misspelt({ checks, codes, per, confinedTo, bits, measure }: WrittenPattern, path: KeyPath): Problem[] {
  const slips = (key: string, names: string[], meantBy: (name: string) => string | undefined): Problem[] =>
    names.flatMap((name) => {
      const meant = meantBy(name);
      const cause = `${quote(name)} is not what the agent or NVSentinel's monitors send; did you mean ${meant}?`;
      return meant ? [{ path: [...path, key], cause }] : [];
    });
  return [
    ...slips('checks', checks, (check) => slipFrom(check, CHECKS)),
    ...slips('codes', codes, (code) => /^s?xid[ _-]?(\d+)$/i.exec(code)?.[1] ?? slipFrom(code, CODE_NAMES)),
    ...slips('per', per, (type) => (/^errorCodes?$/i.test(type) ? CODE : typeMeantBy(type, [...ENTITY_TYPES, CODE]))),
    ...slips('confinedTo', confinedTo, (type) => typeMeantBy(type, ENTITY_TYPES)),
    ...slips('distinct', measure.kind === 'distinct' ? measure.of : [], (type) => typeMeantBy(type, ENTITY_TYPES)),
    ...slips('bits', Object.keys(bits), (type) => typeMeantBy(type, REGISTERS)),
  ];
}

/** Entity types are read in any letter case. */
function typeMeantBy(written: string, known: string[]): string | undefined {
  const meant = slipFrom(written, known);
  return meant?.toLowerCase() === written.toLowerCase() ? undefined : meant;
}
