import type { HealthEvent } from '../../core/event.js';
import type { Pattern } from '../../core/patterns/pattern.js';
import { passes, type OnRuleError } from '../rules.js';
import type { Settings } from '../schema.js';
import { pattern as patternSchema, type WrittenPattern } from '../sections/patterns.js';
import { PACKS } from './packs.js';

type Written = Pick<Settings, 'patterns' | 'patternPacks'>;

export function compilePatterns(settings: Written, onRuleError?: OnRuleError): Pattern[] {
  const shipped = settings.patternPacks.flatMap((pack) => patternsOfPack(pack, settings));
  return [...settings.patterns, ...shipped].map((written) => compilePattern(written, onRuleError));
}

/** Without those that are left out, or that the config has its own version of. */
export function patternsOfPack(
  { name, except }: Written['patternPacks'][number],
  { patterns }: Written,
): WrittenPattern[] {
  const omitted = new Set([...except, ...patterns.map((own) => own.name)]);
  return Object.entries(PACKS[name]).flatMap(([one, rest]) =>
    omitted.has(one) ? [] : [patternSchema.parse({ name: one, ...rest })],
  );
}

export function compilePattern({ when, ...settings }: WrittenPattern, onRuleError?: OnRuleError): Pattern {
  if (!when) return settings;
  const test = (event: HealthEvent): boolean => passes(when, event, (why) => onRuleError?.(patternName(settings), why));
  return { ...settings, when: { text: when.text, test } };
}

/** What it is called where rule sets are named too. */
export function patternName({ name }: Pick<Pattern, 'name'>): string {
  return `pattern ${name}`;
}
