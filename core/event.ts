import type { StringMap } from './kubernetes.js';
import { splitStamp, type Stamp } from './stamp.js';

export const RECOMMENDED_ACTIONS = {
  NONE: 0,
  COMPONENT_RESET: 2,
  CONTACT_SUPPORT: 5,
  RUN_FIELDDIAG: 6,
  RESTART_VM: 15,
  RESTART_BM: 24,
  REPLACE_VM: 25,
  RUN_DCGMEUD: 26,
  CUSTOM: 27,
  UNKNOWN: 99,
} as const;

export const PROCESSING_STRATEGIES = {
  UNSPECIFIED: 0,
  EXECUTE_REMEDIATION: 1,
  STORE_ONLY: 2,
  STORE_AND_ANALYSE: 3,
} as const;

/** Agents that only Lazaret speaks for. Ingest refuses them. */
export const OWN_AGENTS = { requests: 'lazaret', conditions: 'lazaret-node-conditions' } as const;

export function isOwnAgent(agent: string): boolean {
  return agent === OWN_AGENTS.requests || agent === OWN_AGENTS.conditions;
}

/** The agent of the faults that patterns raise. Unlike our other faults, they go through the rule sets. */
export const PATTERNS_AGENT = 'lazaret-patterns';

export function isReservedAgent(agent: string): boolean {
  return isOwnAgent(agent) || agent === PATTERNS_AGENT;
}

export interface Entity {
  entityType: string;
  entityValue: string;
}

export interface Overrides {
  force: boolean;
  skip: boolean;
}

/** NVSentinel's health event, with every default filled in. */
export interface HealthEvent {
  version: number;
  id: string;
  nodeName: string;
  agent: string;
  componentClass: string;
  checkName: string;
  isFatal: boolean;
  isHealthy: boolean;
  message: string;
  recommendedAction: keyof typeof RECOMMENDED_ACTIONS;
  customRecommendedAction: string;
  errorCode: string[];
  entitiesImpacted: Entity[];
  metadata: StringMap;
  generatedTimestamp: Stamp;
  quarantineOverrides?: Overrides;
  drainOverrides?: Overrides;
  processingStrategy: Exclude<keyof typeof PROCESSING_STRATEGIES, 'UNSPECIFIED'>;
  /** Our own: the sender's stamp, if that lay in the future and was replaced by the time of arrival. */
  sentAs?: Stamp;
  /** Our own: who the sender's token says it is. */
  sentBy?: string;
  /** Our own: when it was stored. */
  receivedAt?: Stamp;
  /** Our own: `id` is that of a document in NVSentinel's store. */
  inTheirStore?: true;
}

/** An event as it arrives. The journal stamps it if its sender did not. */
export type IncomingEvent = Omit<HealthEvent, 'generatedTimestamp'> & { generatedTimestamp?: Stamp };

type Essentials = Pick<HealthEvent, 'nodeName' | 'agent' | 'checkName' | 'generatedTimestamp'>;

export function healthEvent(fields: Essentials & Partial<HealthEvent>): HealthEvent {
  return {
    version: 1,
    id: '',
    componentClass: 'Node',
    isFatal: false,
    isHealthy: false,
    message: '',
    recommendedAction: 'NONE',
    customRecommendedAction: '',
    errorCode: [],
    entitiesImpacted: [],
    metadata: {},
    processingStrategy: 'EXECUTE_REMEDIATION',
    ...fields,
  };
}

/** Whether the event raises and clears no fault itself. */
export function isRecordOnly(event: IncomingEvent): boolean {
  const skipped = !event.isHealthy && event.quarantineOverrides?.skip === true;
  return skipped || event.processingStrategy !== 'EXECUTE_REMEDIATION';
}

/** The name of the ladder that the event asks for. */
export function actionAskedBy(event: HealthEvent): string {
  return event.recommendedAction === 'CUSTOM' ? event.customRecommendedAction : event.recommendedAction;
}

export function entityValues(event: HealthEvent, type: string): string[] {
  return event.entitiesImpacted
    .filter((entity) => entity.entityType.toLowerCase() === type.toLowerCase())
    .map((entity) => entity.entityValue);
}

/** The event as NVSentinel's annotations and rules have it: enums as numbers, the stamp in two parts. */
export function toWire({ sentAs, sentBy, receivedAt, inTheirStore, ...event }: HealthEvent): Record<string, unknown> {
  return {
    ...event,
    recommendedAction: RECOMMENDED_ACTIONS[event.recommendedAction],
    processingStrategy: PROCESSING_STRATEGIES[event.processingStrategy],
    generatedTimestamp: splitStamp(event.generatedTimestamp),
  };
}
