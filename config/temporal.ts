import { Client, Connection } from '@temporalio/client';
import { loadClientConnectConfig, type ClientConnectConfig } from '@temporalio/envconfig';
import { messageOf } from '../core/text.js';
import { ConfigError } from './errors.js';
import type { Config } from './schema.js';

export interface TemporalTarget {
  connection: ClientConnectConfig['connectionOptions'] & { address: string };
  namespace: string;
}

/** The file comes first, then Temporal's standard environment, which also brings TLS and the API key. */
export function temporalTarget({ temporal }: Config): TemporalTarget {
  const standard = standardSettings();
  const address = temporal.address ?? standard.connectionOptions.address ?? '127.0.0.1:7233';
  return {
    connection: { ...standard.connectionOptions, address },
    namespace: temporal.namespace ?? standard.namespace ?? 'default',
  };
}

function standardSettings(): ClientConnectConfig {
  try {
    return loadClientConnectConfig();
  } catch (error) {
    throw new ConfigError(`Temporal's settings (TEMPORAL_* variables or temporal.toml): ${messageOf(error)}`);
  }
}

/** It connects on first use, so it can be made while Temporal is down. */
export function temporalClient({ connection, namespace }: TemporalTarget): Client {
  return new Client({ connection: Connection.lazy({ ...connection, connectTimeout: '5s' }), namespace });
}

export function explainTemporalError({ connection, namespace }: TemporalTarget, error: unknown): string {
  const cause = error instanceof Error && error.cause ? `: ${messageOf(error.cause)}` : '';
  const where = `${connection.address} (temporal.address), namespace ${namespace} (temporal.namespace)`;
  return `cannot use Temporal at ${where}: ${messageOf(error)}${cause}`;
}
