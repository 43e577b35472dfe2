/** NVSentinel's analyzer. Its shipped rules are the packs' patterns of the same names. */
import { z } from 'zod';
import { ConfigError } from '../../config/errors.js';
import { flag, text } from '../../config/fields.js';
import { PACKS } from '../../config/patterns/packs.js';
import { PATTERNS_AGENT } from '../../core/event.js';
import { THEIR_ANALYZER } from '../../core/patterns/report.js';
import { mappingAt, type Mapping } from '../../platform/mapping.js';
import { parseToml } from './documents.js';
import type { Findings } from './findings.js';
import type { Sources } from './sources.js';

const SHIPPED = new Map(
  Object.values(PACKS).flatMap((pack) =>
    Object.entries<{ description: string; recommendedAction?: string }>(pack).map(
      ([name, { recommendedAction = 'NONE' }]) => [name, recommendedAction] as const,
    ),
  ),
);

const rule = z.looseObject({
  name: text,
  evaluate_rule: flag.prefault(false),
  recommended_action: text.optional(),
  processing_strategy: text.optional(),
});

type Rule = z.output<typeof rule>;

export interface ImportedAnalyzer {
  patternPacks?: unknown[];
  overrides: Mapping[];
}

export function importAnalyzer({ analyzer, global, umbrella }: Sources, findings: Findings): ImportedAnalyzer {
  const isOn = flag.safeParse(mappingAt(global, 'healthEventsAnalyzer').enabled).data ?? (!umbrella && !!analyzer);
  if (!isOn) return { overrides: [] };
  const values = analyzer ?? {};
  const rules = rulesIn(values, findings).filter((one) => one.evaluate_rule);
  const isStoreOnly = (one: Rule): boolean => (one.processing_strategy ?? values.processingStrategy) === 'STORE_ONLY';
  for (const { name } of rules.filter((one) => !SHIPPED.has(one.name))) {
    findings.differ(
      `${THEIR_ANALYZER}: Your rule "${name}" is a MongoDB pipeline, and is left out. Write it under patterns.`,
    );
  }
  const carried = rules.filter(({ name }) => SHIPPED.has(name));
  const patternPacks = Object.entries(PACKS).flatMap(([name, pack]) => {
    const except = Object.keys(pack).filter((one) => !carried.some((on) => on.name === one));
    return except.length === Object.keys(pack).length ? [] : [except.length > 0 ? { name, except } : name];
  });
  if (patternPacks.length === 0) return { overrides: [] };
  findings.differ(
    "patternPacks: They stand for the analyzer's rules of the same names, and some match otherwise (docs/patterns.md). Changes to a rule's stages are not carried over. Stop the analyzer once Lazaret acts.",
  );
  const actionOf = (one: Rule): string | undefined => (isStoreOnly(one) ? 'NONE' : one.recommended_action);
  const changed = carried.filter((one) => (actionOf(one) ?? SHIPPED.get(one.name)) !== SHIPPED.get(one.name));
  const namesWith = (action?: string): string[] =>
    changed.flatMap((one) => (actionOf(one) === action ? `'${one.name}'` : []));
  const overrides = [...new Set(changed.map(actionOf))].map((recommendedAction) => ({
    name: `analyzer ${recommendedAction}`,
    when: `event.agent == '${PATTERNS_AGENT}' && event.checkName in [${namesWith(recommendedAction).join(', ')}]`,
    isFatal: recommendedAction !== 'NONE',
    recommendedAction,
  }));
  return { patternPacks, overrides };
}

/** What a rule set says of their analyzer then holds for patterns too, whether it takes its faults or leaves them out. */
export function withPatternsAsAnalyzer<Part>(quarantine: Part): Part {
  const quoted = String.raw`(?:'${THEIR_ANALYZER}'|"${THEIR_ANALYZER}")`;
  const both = `['${THEIR_ANALYZER}', '${PATTERNS_AGENT}']`;
  const widen = (expression: string): string =>
    expression
      .replace(new RegExp(String.raw`(\bevent\.agent\s+in\s*\[[^\]]*${quoted})`, 'g'), `$1, '${PATTERNS_AGENT}'`)
      .replace(new RegExp(String.raw`\bevent\.agent\s*==\s*${quoted}`, 'g'), `event.agent in ${both}`)
      .replace(new RegExp(String.raw`\bevent\.agent\s*!=\s*${quoted}`, 'g'), `!(event.agent in ${both})`);
  return JSON.parse(JSON.stringify(quarantine), (key, value: unknown) =>
    key === 'expression' && typeof value === 'string' ? widen(value) : value,
  ) as Part;
}

/** From its TOML if that is among the files, which in Helm's values still has the switches to fill in. */
function rulesIn(values: Mapping, findings: Findings): Rule[] {
  const switched = (key: string): string =>
    String(flag.prefault(true).safeParse(values[key] ?? undefined).data ?? true);
  let written = values.rules;
  if (typeof values.config === 'string') {
    const toml = values.config.replace(/\{\{-?\s*\.Values\.(enable\w+)\s*-?\}\}/g, (_all, key: string) =>
      switched(key),
    );
    try {
      written = parseToml(`${THEIR_ANALYZER}/config.toml`, Buffer.from(toml)).rules ?? [];
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
      findings.differ(`${THEIR_ANALYZER}.config cannot be read, so only its switches are followed.`);
    }
  }
  const rules = written ?? [...SHIPPED.keys()].map((name) => ({ name, evaluate_rule: switched(`enable${name}Rule`) }));
  return findings.read(THEIR_ANALYZER, { rules: z.array(rule) }, { rules })?.rules ?? [];
}
