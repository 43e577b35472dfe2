/** What the umbrella chart sets for the way that events take, which ends at Lazaret now. */
import { z } from 'zod';
import { flag, text } from '../../config/fields.js';
import { NVSENTINEL_AUDIENCE } from '../../config/sections/auth.js';
import { isMapping, mappingAt, type Mapping } from '../../platform/mapping.js';
import type { Findings } from './findings.js';
import type { Sources } from './sources.js';

const CLUSTER_WIDE_MONITORS = [
  'csp-health-monitor',
  'kubernetes-object-monitor',
  'nvcre-certification-monitor',
  'slurm-drain-monitor',
  'health-events-analyzer',
  'lifecycle-manager',
];

const TRANSFORMERS = {
  MetadataAugmentor: 'node metadata',
  Deduplicator: 'deduplication',
};

const SETTINGS = {
  platformConnectorAuth: z
    .looseObject({
      enabled: flag.prefault(true),
      audience: text.prefault(NVSENTINEL_AUDIENCE),
      crossNodeServiceAccounts: z.array(text).prefault([]),
    })
    .optional(),
};

export function importAuth({ global, umbrella }: Sources, findings: Findings): Mapping | undefined {
  const { platformConnectorAuth } = global;
  const auth = findings.read('global', SETTINGS, { platformConnectorAuth })?.platformConnectorAuth;
  if (!auth?.enabled) {
    if (umbrella) findings.differ('auth: It is not set. Set it before monitors send to Lazaret directly.');
    return undefined;
  }
  const anyNode = [...CLUSTER_WIDE_MONITORS.map((name) => `nvsentinel/${name}`), ...auth.crossNodeServiceAccounts];
  findings.differ(
    "auth: It is always enforced. Monitors are taken to run in the namespace nvsentinel, and a node's own monitor may not use force.",
  );
  return { mode: 'token', serviceAccounts: { audiences: [auth.audience, 'lazaret'], anyNode, force: anyNode } };
}

export function noteConnectors({ umbrella = {}, global }: Sources, findings: Findings): void {
  const connector = mappingAt(umbrella, 'platformConnector');
  const isOn = ({ enabled }: Mapping): boolean => flag.safeParse(enabled).data === true;
  const stages = [connector.pipeline]
    .flat()
    .filter(isMapping)
    .filter(isOn)
    .map(({ name }) => name);
  if (isOn(mappingAt(connector, 'dedup'))) stages.push('Deduplicator');
  for (const [stage, work] of Object.entries(TRANSFORMERS).filter(([name]) => stages.includes(name))) {
    findings.differ(
      `platformConnector: Events from NVSentinel's store have had its ${work} (${stage}). Those sent to Lazaret directly have not.`,
    );
  }
  if (isOn(mappingAt(connector, 'grpcSinkConnector'))) {
    findings.differ(
      'platformConnector.grpcSinkConnector: It drops events. If it points at Lazaret, follow the store too.',
    );
  }
  if (isOn(mappingAt(global, 'tracing')))
    findings.differ('global.tracing: For Lazaret, set OTEL_EXPORTER_OTLP_ENDPOINT.');
  if (isOn(mappingAt(global, 'auditLogging'))) {
    findings.differ('global.auditLogging: Lazaret writes no such files. Its history says what it did to each node.');
  }
  if (/^postgres/i.test(JSON.stringify(mappingAt(global, 'datastore').provider ?? '').slice(1))) {
    findings.differ('global.datastore: Lazaret cannot follow PostgreSQL. Send it the events by gRPC.');
  }
}
