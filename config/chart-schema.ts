/** The config's schema as Helm checks it. It must refuse nothing that Lazaret would load, so it takes every spelling. */
import type { z } from 'zod';
import { configJsonSchema } from './schema.js';

type Schema = z.core.JSONSchema.JSONSchema;
type Loose = Record<string, unknown>;

const FLAG_WORDS = ['true', 'yes', 'on', '1', 'false', 'no', 'off', '0'];
const NUMBER_AS_TEXT = '^\\s*[+-]?\\d+(\\.\\d+)?\\s*%?$';

export function chartConfigSchema(): object {
  return loosen(configJsonSchema() as Schema, false);
}

/** Outside a list, an environment variable may give a single value that the file lacks. */
function loosen(schema: Schema, isInList: boolean): Loose {
  if (schema.oneOf) return byProvider(schema.oneOf, isInList);
  if (schema.anyOf) return { anyOf: schema.anyOf.map((variant) => loosen(variant, isInList)) };
  if (schema.properties ?? schema.additionalProperties) return mapping(schema, isInList);
  const { type, items, minItems, maxItems } = schema;
  if (type === 'array') return { type, items: loosen(items as Schema, true), minItems, maxItems };
  return scalar(schema);
}

function scalar(schema: Schema): Loose {
  const { type, pattern, minimum, exclusiveMinimum, maximum } = schema;
  if (type === 'boolean') return { type: ['boolean', 'string', 'integer'], pattern: anyOfWords(FLAG_WORDS) };
  if (type === 'integer' || type === 'number')
    return { type: [type, 'string'], pattern: NUMBER_AS_TEXT, minimum, exclusiveMinimum, maximum };
  if (type !== 'string') return { type };
  // Helm has made a number of an unquoted 0.
  if (pattern) return { if: { enum: [0, null] }, else: { type, pattern } };
  const words = (schema.enum ?? (schema.const === undefined ? undefined : [schema.const]))?.map(String);
  if (!words) return { type: ['string', 'integer', 'boolean'] };
  return { type: words.includes('True') ? ['string', 'boolean'] : type, pattern: anyOfWords(words) };
}

function mapping(schema: Schema, isInList: boolean): Loose {
  const { type, additionalProperties: others } = schema;
  const keys = Object.entries(schema.properties ?? {}) as [string, Schema][];
  const isSingleValue = (key: string): boolean =>
    keys.some(([name, value]) => name === key && value.type !== 'object' && value.type !== 'array');
  const required = schema.required?.filter((key) => isInList || !isSingleValue(key));
  return {
    type,
    properties:
      keys.length > 0 ? Object.fromEntries(keys.map(([key, value]) => [key, orNull(value, isInList)])) : undefined,
    required: required?.length ? required : undefined,
    additionalProperties: typeof others === 'object' ? orNull(others, isInList) : others,
  };
}

/** A key with nothing after it is as good as absent. */
function orNull(schema: Schema, isInList: boolean): Loose {
  const loose = loosen(schema, isInList);
  if (Array.isArray(loose.anyOf)) return { if: { type: 'null' }, else: loose };
  return loose.type ? { ...loose, type: [loose.type, 'null'].flat() } : loose;
}

/** With `oneOf`, Helm would list what each of the other providers dislikes. */
function byProvider(variants: Schema[], isInList: boolean): Loose {
  const providerOf = (variant: Schema): Schema => variant.properties?.provider as Schema;
  const cases = variants.map((variant) => {
    const isDefault = 'default' in providerOf(variant);
    const provider = isDefault ? orNull(providerOf(variant), isInList) : scalar(providerOf(variant));
    const isChosen = { type: 'object', properties: { provider }, required: isDefault ? undefined : ['provider'] };
    return { if: isChosen, then: mapping(variant, isInList) };
  });
  const names = variants.map((variant) => String(providerOf(variant).const));
  return { type: 'object', properties: { provider: orNull({ type: 'string', enum: names }, isInList) }, allOf: cases };
}

/** In Go's syntax. */
function anyOfWords(words: string[]): string {
  return `(?i)^ *(${words.join('|')}) *$`;
}
