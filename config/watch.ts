import { statSync } from 'node:fs';
import { messageOf } from '../core/text.js';
import { readBytes } from './document.js';
import type { Environment } from './environment.js';
import { ConfigError } from './errors.js';
import { configDocument, parseConfig } from './load.js';
import type { OnRuleError } from './rules.js';
import type { Config } from './schema.js';

export interface ConfigWatcher {
  /** What the file held when the watch began. */
  initial: Config;
  /** Loads the file again once it is steady, even if it has not changed. */
  reload(): void;
  stop(): void;
}

/** The file's content, or why it cannot be read. */
type Reading = Buffer | ConfigError;

const LOOK_EVERY_MS = 1000;

/**
 * Loads the file, or throws a `ConfigError`, and reports its changes. It polls the path, because change notifications
 * follow the inode and so miss an editor's rename and the symlink swap of a ConfigMap. New content counts once two
 * looks in a row have seen it.
 */
export function watchConfig(
  file: string,
  env: Environment,
  onChange: (config: Config) => void,
  onRefused: (error: ConfigError) => void,
  onRuleError?: OnRuleError,
): ConfigWatcher {
  const bytes = readBytes(file);
  const initial = load(bytes);
  let previous: Reading = bytes;
  let reported: Reading | undefined = bytes;

  function load(reading: Reading): Config {
    if (reading instanceof ConfigError) throw reading;
    return parseConfig(configDocument(file, reading), env, { file, onRuleError });
  }

  function look(): void {
    const reading = read(file);
    const isSteady = isSame(reading, previous);
    previous = reading;
    if (!isSteady || isSame(reading, reported)) return;
    reported = reading;
    try {
      onChange(load(reading));
    } catch (error) {
      onRefused(asConfigError(error));
    }
  }

  // A pipe gives its content once. After that it reads as empty, or blocks.
  const timer = statSync(file).isFile() ? setInterval(look, LOOK_EVERY_MS).unref() : undefined;
  return {
    initial,
    reload: () => {
      reported = undefined;
    },
    stop: () => clearInterval(timer),
  };
}

function read(file: string): Reading {
  try {
    return readBytes(file);
  } catch (error) {
    return asConfigError(error);
  }
}

function isSame(a: Reading, b: Reading | undefined): boolean {
  if (a instanceof ConfigError) return b instanceof ConfigError && a.message === b.message;
  return b instanceof Buffer && a.equals(b);
}

function asConfigError(error: unknown): ConfigError {
  return error instanceof ConfigError ? error : new ConfigError(messageOf(error));
}
