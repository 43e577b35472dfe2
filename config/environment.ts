import type { z } from 'zod';
import { isMapping } from '../platform/mapping.js';
import { formatPath, suggest } from './errors.js';
import { configJsonSchema } from './schema.js';

export type Environment = Record<string, string | undefined>;

type JsonSchema = z.core.JSONSchema.JSONSchema;

export interface Overlay {
  /** The variable that set a key, by the key's formatted path. */
  origins: Map<string, string>;
  problems: string[];
}

const PREFIX = 'LAZARET_';
const READ_ELSEWHERE = ['CONFIG', 'SANDBOX', 'SERVER', 'TOKEN_FILE', 'CA_FILE'].map((name) => PREFIX + name);
const SERVICE_LINK = /^LAZARET_(PORT|SERVICE_)|_SERVICE_(HOST$|PORT)|_PORT_\d+_(TCP|UDP|SCTP)/;

/** Writes the variables' values into the document, to be validated along with it. */
export function applyEnvironment(document: Record<string, unknown>, env: Environment): Overlay {
  const overlay: Overlay = { origins: new Map(), problems: [] };
  const apply = (variable: string, path: string[]): void => {
    if (setAt(document, path, env[variable])) overlay.origins.set(formatPath(path), variable);
  };
  const writtenUri = isMapping(document.mongodb) ? document.mongodb.uri : undefined;
  if (env.MONGODB_URI && (writtenUri ?? null) === null) apply('MONGODB_URI', ['mongodb', 'uri']);

  const variables = Object.keys(env).filter((name) => name.startsWith(PREFIX) && env[name] !== undefined);
  if (variables.length === 0) return overlay;

  const paths = new Map(
    scalarPaths(configJsonSchema() as JsonSchema, document).map((path) => [variableFor(path), path]),
  );
  for (const variable of variables) {
    const path = paths.get(variable);
    if (path) apply(variable, path);
  }

  const expected = new Set([...paths.keys(), ...READ_ELSEWHERE, ...secretVariables(document)]);
  overlay.problems = variables
    .filter((variable) => !expected.has(variable) && !isServiceLink(variable, env[variable]))
    .map((variable) => `${variable}: unknown variable; ${suggest(variable, [...expected])}`);
  return overlay;
}

/** `breaker.maxNodes` is LAZARET_BREAKER_MAX_NODES. */
function variableFor(path: string[]): string {
  const words = path.join('_').replace(/([a-z0-9])([A-Z])/g, '$1_$2');
  return PREFIX + words.replace(/\W/g, '_').toUpperCase();
}

/** The schema's keys that take one value, including those under names that the document brings. */
function scalarPaths(schema: JsonSchema | boolean | undefined, written: unknown, path: string[] = []): string[][] {
  if (typeof schema !== 'object' || schema.type === 'array') return [];
  const variants = schema.anyOf ?? schema.oneOf;
  if (variants) return variants.flatMap((variant) => scalarPaths(variant, written, path));
  if (schema.type !== 'object') return schema.type ? [path] : [];

  const properties = new Map(Object.entries(schema.properties ?? {}));
  const entries = new Map(Object.entries(isMapping(written) ? written : {}));
  return [...new Set([...properties.keys(), ...entries.keys()])].flatMap((key) =>
    scalarPaths(properties.get(key) ?? schema.additionalProperties, entries.get(key), [...path, key]),
  );
}

/** Fails where the file has something else than a mapping on the way, which validation then reports. */
function setAt(target: unknown, [key = '', ...rest]: string[], value: unknown): boolean {
  if (!isMapping(target)) return false;
  if (rest.length > 0) return setAt((target[key] ??= {}), rest, value);
  target[key] = value;
  return true;
}

function secretVariables(value: unknown): string[] {
  if (!isMapping(value)) return [];
  const own = typeof value.secretEnv === 'string' ? [value.secretEnv] : [];
  return [...own, ...Object.values(value).flatMap(secretVariables)];
}

/** Kubernetes gives each pod such variables for every Service whose name starts with "lazaret". */
function isServiceLink(variable: string, value = ''): boolean {
  return SERVICE_LINK.test(variable) || (variable.endsWith('_PORT') && /^(tcp|udp|sctp):\/\//.test(value));
}
