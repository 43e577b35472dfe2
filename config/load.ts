import { homedir } from 'node:os';
import { dirname, resolve } from 'node:path';
import { printable } from '../core/text.js';
import { isMapping } from '../platform/mapping.js';
import type { SecretSource } from '../platform/secrets.js';
import { compile } from './compile.js';
import { parseDocument, readBytes } from './document.js';
import { applyEnvironment, type Environment } from './environment.js';
import { ConfigError, formatPath, quote, type KeyPath, type Problem } from './errors.js';
import { otherFormatOf } from './other-formats.js';
import type { OnRuleError } from './rules.js';
import { SECTIONS, type Config, type Settings } from './schema.js';
import { secretHeadersOf } from './sections/notifications.js';
import { slipsIn } from './slips.js';
import { validate } from './validate.js';

interface ParseOptions {
  /** Where the data was read. Errors name it, and relative paths start beside it. */
  file?: string;
  onRuleError?: OnRuleError;
}

/** An empty file is most likely left by a command that failed, and the defaults would act on every node. */
export function configDocument(file: string, bytes: Buffer): unknown {
  const document = parseDocument(file, bytes);
  if (document !== undefined) return document;
  throw new ConfigError(`${file}: is empty; if the defaults are meant, write {} in a YAML file, or name no file`);
}

/** Reads a YAML or TOML file, if there is one, as `parseConfig` reads data. */
export function loadConfig(
  file: string | undefined,
  env: Environment = process.env,
  onRuleError?: OnRuleError,
): Config {
  return parseConfig(file === undefined ? {} : configDocument(file, readBytes(file)), env, { file, onRuleError });
}

/** Lays the environment over the data. Throws a `ConfigError` that lists every problem. */
export function parseConfig(data: unknown, env: Environment = {}, { file, onRuleError }: ParseOptions = {}): Config {
  const document = structuredClone(data);
  const source = file ?? 'config';
  if (!isMapping(document)) {
    const found = typeof document === 'string' ? 'plain text' : quote(document);
    throw new ConfigError(
      `${source}: must be a mapping of keys to values, not ${found}; a TOML file's name ends in .toml`,
    );
  }

  const otherFormat = otherFormatOf(document, SECTIONS);
  if (otherFormat) throw new ConfigError(`${source}: ${otherFormat}`);

  const overlay = applyEnvironment(document, env);
  const describe = ({ path, cause }: Problem): string => {
    const key = formatPath(path);
    return [overlay.origins.get(key) ?? source, key, cause].filter(Boolean).join(': ');
  };
  const { settings, problems } = validate(document);
  if (!settings || overlay.problems.length > 0) {
    throw new ConfigError([...problems.map(describe), ...overlay.problems]);
  }

  const warnings = slipsIn(settings).map((slip) => ({
    text: printable(describe(slip)),
    neverMatches: !!slip.neverMatches,
  }));
  locateFiles(settings, (named, path) => {
    const folder = file === undefined || overlay.origins.has(formatPath(path)) ? '.' : dirname(file);
    return named.startsWith('~/') ? resolve(homedir(), named.slice(2)) : resolve(folder, named);
  });
  return { ...compile(settings, onRuleError), warnings };
}

/** Replaces each setting that names a file by what `locate` makes of it. */
function locateFiles(settings: Settings, locate: (file: string, path: KeyPath) => string): void {
  const { auth, kubernetes, drain, remediation, notifications } = settings;
  const locateSecret = (source: SecretSource | undefined, path: KeyPath): void => {
    if (source?.secretFile) source.secretFile = locate(source.secretFile, [...path, 'secretFile']);
  };
  if (kubernetes.kubeconfig) kubernetes.kubeconfig = locate(kubernetes.kubeconfig, ['kubernetes', 'kubeconfig']);
  for (const key of ['certFile', 'keyFile'] as const) {
    if (auth?.tls) auth.tls[key] = locate(auth.tls[key], ['auth', 'tls', key]);
  }
  for (const [name, token] of Object.entries(auth?.staticTokens ?? {}))
    locateSecret(token, ['auth', 'staticTokens', name]);
  for (const [name, webhook] of Object.entries(notifications.webhooks)) {
    const path = ['notifications', 'webhooks', name];
    locateSecret(webhook, path);
    for (const [header, source] of secretHeadersOf(webhook)) locateSecret(source, [...path, 'headers', header]);
  }
  locateSecret(drain.notice?.webhook, ['drain', 'notice', 'webhook']);
  for (const [name, action] of Object.entries(remediation.actions)) {
    if (action.provider === 'webhook') locateSecret(action, ['remediation', 'actions', name]);
  }
}
