/** The last report, in a ConfigMap. Its format extends NVCF's. */
import { z } from 'zod';
import type { KubeObject, StringMap } from '../core/kubernetes.js';
import type { ValidationSettings } from '../core/validation.js';
import type { Kube } from '../platform/kube/api.js';
import { KubeError } from '../platform/kube/errors.js';
import { pathOf, type Collection } from '../platform/kube/paths.js';
import type { Finding } from './finding.js';
import { needsALook, type Report } from './report.js';

export const RESET_NAME = 'cluster-validator-metrics-reset';

const KEY = 'summary.json';
/** Keeps the ConfigMap far below its limit of 1 MiB. */
const MAX_WARNINGS = 200;

const sides = z.object({ egress: z.boolean().optional(), ingress: z.boolean().optional() });

/** What the gauges need. Whatever is unknown or not applicable is left out of these. */
const published = z.object({
  schemaVersion: z.literal('v1'),
  role: z.string().optional(),
  ranAt: z.iso.datetime({ offset: true }),
  durationSeconds: z.number(),
  verdictReady: z.boolean(),
  checks: z.record(z.string(), z.boolean()),
  endpoints: z.record(z.string(), z.object({ reachable: z.boolean(), critical: z.boolean() })).default({}),
  netpolPairs: z.record(z.string(), z.object({ a_to_b: sides.optional(), b_to_a: sides.optional() })).default({}),
});

export type Summary = z.output<typeof published>;

export interface Place {
  kube: Kube;
  settings: ValidationSettings;
  namespace: string;
}

export function summarize({
  role,
  ranAt,
  durationSeconds,
  verdict,
  checks,
}: Report): Summary & Record<string, unknown> {
  const isSeen = ({ result }: Pick<Finding, 'result'>): boolean => result === 'pass' || result === 'fail';
  const seen = checks.flatMap(({ findings }) => findings).filter(isSeen);
  const pairs = new Map<string, Summary['netpolPairs'][string]>();
  for (const { policy, result } of seen) {
    if (!policy) continue;
    const pair = pairs.get(policy.pair);
    pairs.set(policy.pair, {
      ...pair,
      [policy.direction]: { ...pair?.[policy.direction], [policy.side]: result === 'pass' },
    });
  }
  return {
    schemaVersion: 'v1',
    role,
    ranAt,
    durationSeconds,
    verdict,
    verdictReady: verdict !== 'not-ready',
    checks: Object.fromEntries(checks.filter(isSeen).map(({ name, result }) => [name, result === 'pass'])),
    results: Object.fromEntries(checks.map(({ name, result }) => [name, result])),
    endpoints: Object.fromEntries(
      seen.flatMap(({ endpoint, result, critical }) =>
        endpoint ? [[endpoint, { reachable: result === 'pass', critical }]] : [],
      ),
    ),
    netpolPairs: Object.fromEntries(pairs),
    warnings: checks
      .flatMap(({ name, findings }) =>
        findings.filter(needsALook).map(({ message, remedy }) => `${name}: ${message}; ${remedy}`),
      )
      .slice(0, MAX_WARNINGS),
  };
}

export async function writeSummary(place: Place, report: Report): Promise<void> {
  const { kube, settings } = place;
  const data = { [KEY]: JSON.stringify(summarize(report), null, 2) };
  const created = await kube.createOnce(pathOf(configMapsOf(place)), {
    metadata: { name: settings.summary.name },
    data,
  });
  if (!created) await kube.patch(pathOf(configMapsOf(place), settings.summary.name), { data });
}

/** Whether the ConfigMap holds another role's summary. What is no summary belongs to nobody. */
export async function isAnotherRoles(place: Place): Promise<boolean> {
  const summary = await readSummary(place).catch((error: unknown) => {
    if (error instanceof KubeError) throw error;
  });
  return (summary?.role ?? place.settings.role) !== place.settings.role;
}

export async function readSummary(place: Place): Promise<Summary | undefined> {
  const { name } = place.settings.summary;
  const found = await place.kube.find<{ data?: StringMap }>(pathOf(configMapsOf(place), name));
  try {
    return found && published.parse(JSON.parse(found.data?.[KEY] ?? ''));
  } catch (error) {
    throw new Error(`the ConfigMap ${name} holds no ${KEY} of version v1`, { cause: error });
  }
}

/** When a person last asked for the gauges to be cleared, or 0. */
export async function readResetTime(place: Place): Promise<number> {
  const found = await place.kube.find<KubeObject>(pathOf(configMapsOf(place), RESET_NAME));
  return found ? Date.parse(found.metadata.creationTimestamp) : 0;
}

function configMapsOf({ settings, namespace }: Place): Collection {
  return { apiVersion: 'v1', plural: 'configmaps', namespace: settings.summary.namespace ?? namespace };
}
