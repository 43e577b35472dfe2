import { status } from '@grpc/grpc-js';
import { Client, Connection, isGrpcServiceError } from '@temporalio/client';
import { loadClientConnectConfig, type ClientConnectConfig } from '@temporalio/envconfig';
import { messageOf } from '../core/text.js';
import { ConfigError } from './errors.js';
import type { Config } from './schema.js';

export interface TemporalTarget {
  connection: ClientConnectConfig['connectionOptions'] & { address: string };
  namespace: string;
}

const CHECK_CREDENTIALS = 'check TEMPORAL_API_KEY, or the client certificate';
const REMEDIES: Partial<Record<status, string>> = {
  [status.UNAVAILABLE]: 'start it, or correct temporal.address, TEMPORAL_ADDRESS or the TLS settings',
  [status.NOT_FOUND]: 'if the namespace is missing, create it or correct temporal.namespace',
  [status.UNAUTHENTICATED]: CHECK_CREDENTIALS,
  [status.PERMISSION_DENIED]: CHECK_CREDENTIALS,
};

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
  const where = `${connection.address} (temporal.address), namespace ${namespace} (temporal.namespace)`;
  return `cannot use Temporal at ${where}: ${inPlainWords(error)}`;
}

function inPlainWords(error: unknown): string {
  const cause = error instanceof Error ? error.cause : undefined;
  const refusal = [error, cause].find(isGrpcServiceError);
  if (refusal?.code === status.DEADLINE_EXCEEDED) return `it does not answer; ${REMEDIES[status.UNAVAILABLE]}`;
  const remedy = refusal && REMEDIES[refusal.code];
  if (remedy) return `${refusal.details.replace(/\.$/, '')}; ${remedy}`;
  return messageOf(error) + (cause ? `: ${messageOf(cause)}` : '');
}
