/** What expressions see: each variable's value, and the shape that they are checked against. */
import { celList, celMap, isCelList, type CelValue } from '@bufbuild/cel';
import { PROCESSING_STRATEGIES, RECOMMENDED_ACTIONS, toWire, type HealthEvent } from '../../core/event.js';
import type { Node } from '../../core/kubernetes.js';
import { oncePerObject } from '../../core/once-per-object.js';
import { isMapping } from '../../platform/mapping.js';
import { ANY, CONDITION, NUMBER, TEXT, type Shape } from './shape.js';

const record = (fields: Record<string, Shape>): Shape => ({ type: 'map', fields });
const listOf = (item: Shape): Shape => ({ type: 'list', item });
const orNull = (shape: Shape): Shape => ({ ...shape, nullable: true });
const texts = (...names: string[]): Record<string, Shape> => Object.fromEntries(names.map((name) => [name, TEXT]));

const TEXT_MAP: Shape = { type: 'map', item: TEXT };
const OVERRIDES = orNull(record({ force: CONDITION, skip: CONDITION }));
const { UNSPECIFIED, ...STRATEGIES } = PROCESSING_STRATEGIES;

const EVENT = record({
  version: NUMBER,
  id: TEXT,
  nodeName: TEXT,
  agent: TEXT,
  componentClass: TEXT,
  checkName: TEXT,
  isFatal: CONDITION,
  isHealthy: CONDITION,
  message: TEXT,
  recommendedAction: { ...NUMBER, values: RECOMMENDED_ACTIONS },
  customRecommendedAction: TEXT,
  errorCode: orNull(listOf(TEXT)),
  entitiesImpacted: orNull(listOf(record(texts('entityType', 'entityValue')))),
  metadata: orNull(TEXT_MAP),
  generatedTimestamp: record({ seconds: NUMBER, nanos: NUMBER }),
  quarantineOverrides: OVERRIDES,
  drainOverrides: OVERRIDES,
  processingStrategy: { ...NUMBER, values: STRATEGIES },
} satisfies Record<Exclude<keyof HealthEvent, 'sentAs' | 'sentBy' | 'receivedAt' | 'inTheirStore'>, Shape>);

const TAINT = record({
  ...texts('key', 'value', 'timeAdded'),
  effect: {
    ...TEXT,
    values: { NoSchedule: 'NoSchedule', PreferNoSchedule: 'PreferNoSchedule', NoExecute: 'NoExecute' },
  },
});

/** Kubernetes' ObjectMeta and NodeSpec. */
const NODE: Shape = {
  ...record({
    metadata: record({
      ...texts('name', 'generateName', 'namespace', 'selfLink', 'uid', 'resourceVersion'),
      ...texts('creationTimestamp', 'deletionTimestamp'),
      generation: NUMBER,
      deletionGracePeriodSeconds: NUMBER,
      labels: TEXT_MAP,
      annotations: TEXT_MAP,
      finalizers: listOf(TEXT),
      ownerReferences: listOf(
        record({ ...texts('apiVersion', 'kind', 'name', 'uid'), controller: CONDITION, blockOwnerDeletion: CONDITION }),
      ),
      managedFields: listOf(ANY),
    }),
    spec: record({
      ...texts('providerID', 'podCIDR', 'externalID'),
      podCIDRs: listOf(TEXT),
      taints: listOf(TAINT),
      unschedulable: {
        ...CONDITION,
        outcomes: [true],
        caveat: 'is never false, but absent; did you mean !has(node.spec.unschedulable)?',
      },
      configSource: ANY,
    }),
  }),
  lacks: { status: 'rules see only metadata and spec; to act on a condition, list it under conditions' },
};

export const SHAPES = { event: EVENT, node: NODE };

/** As rule sets get them. */
export const SHAPES_OF_FAULTS = {
  ...SHAPES,
  event: record({
    ...EVENT.fields,
    isHealthy: {
      ...CONDITION,
      outcomes: [false],
      caveat: 'is never true here: a healthy event clears faults without a rule',
    },
  }),
};

export type Variable = keyof typeof SHAPES;

/** The event as NVSentinel's rules see it: numbers are doubles, and what is unset is null. */
export const eventAsCel = oncePerObject((event: HealthEvent) =>
  toCel({
    ...toWire(event),
    errorCode: event.errorCode.length > 0 ? event.errorCode : null,
    // There may be thousands, and few rules read them. Their keys are ours, so the library can convert them on demand.
    entitiesImpacted:
      event.entitiesImpacted.length > 0 ? celList(event.entitiesImpacted as unknown as CelValue[]) : null,
    metadata: Object.keys(event.metadata).length > 0 ? event.metadata : null,
    quarantineOverrides: event.quarantineOverrides ?? null,
    drainOverrides: event.drainOverrides ?? null,
  }),
);

export const nodeAsCel = oncePerObject(({ metadata, spec }: Node) =>
  toCel({ metadata: { ...metadata, labels: metadata.labels ?? {}, annotations: metadata.annotations ?? {} }, spec }),
);

/** The library would convert on every access, and fails on an object with a key called `constructor`. */
function toCel(value: unknown): CelValue {
  if (Array.isArray(value)) return celList(value.map(toCel));
  if (!isMapping(value) || isCelList(value)) return value as CelValue;
  const entries = Object.entries(value).filter(([, item]) => item !== undefined);
  return celMap(new Map(entries.map(([key, item]) => [key, toCel(item)])));
}
