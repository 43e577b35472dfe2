import { NODE_AGENT } from '../detection/settings.js';
import { PATTERNS_AGENT, type Entity, type HealthEvent, type IncomingEvent } from '../event.js';
import { millisecondsOf } from '../stamp.js';
import { clip, digest } from '../text.js';
import type { Sample } from './series.js';

/** The key, in the metadata of our agent's sum of a flood, that lists the entity types in which its lines differ. */
export const VARIES = 'varies';
/** The value of a sum whose lines differ in it. */
export const SEVERAL = '*';

/** What NVSentinel's analyzer sends is a copy of an event that we have too. */
export const THEIR_ANALYZER = 'health-events-analyzer';

/** Monitors name a device in several ways. The first that an event has counts. */
const NAMES = new Map([
  ['gpu', ['GPU_UUID', 'PCI', 'GPU']],
  ['nic', ['NIC', 'PCI']],
]);
const MAX_VALUE = 128;
const MAX_MESSAGE = 200;

/** NVSentinel turns repeats into STORE_AND_ANALYSE, which raises no fault and is meant for just this. */
export function isEvidence({ agent, processingStrategy, quarantineOverrides }: IncomingEvent): boolean {
  const isDerived = agent === THEIR_ANALYZER || agent === PATTERNS_AGENT;
  return !isDerived && processingStrategy !== 'STORE_ONLY' && !quarantineOverrides?.skip;
}

/** An event as patterns read it. Many may ask the same of it, so each answer is worked out once, and only if needed. */
export class Report {
  private time?: number;
  private digest?: string;
  private byType?: Map<string, string>;

  constructor(readonly event: HealthEvent) {}

  get at(): number {
    return (this.time ??= millisecondsOf(this.event.generatedTimestamp));
  }

  /** The same whichever way the event came. */
  get id(): string {
    const { generatedTimestamp, id, inTheirStore, checkName, errorCode, message, entitiesImpacted } = this.event;
    return (this.digest ??= digest(
      [generatedTimestamp, inTheirStore ? '' : id, checkName, errorCode.join(), message]
        .concat(entitiesImpacted.map(({ entityValue }) => entityValue))
        .join('\0'),
      8,
    ));
  }

  /** How many lines of the kernel's log it stands for. */
  get lines(): number {
    const { agent, metadata } = this.event;
    return agent === NODE_AGENT && /^[1-9]\d{0,8}$/.test(metadata.count ?? '') ? Number(metadata.count) : 1;
  }

  get sample(): Sample {
    const { agent, checkName, message } = this.event;
    const [by, check] = [clip(agent, MAX_VALUE), clip(checkName, MAX_VALUE)];
    return { at: this.at, agent: by, checkName: check, message: clip(message, MAX_MESSAGE) };
  }

  variesIn(types: string[]): boolean {
    const varying = this.event.agent === NODE_AGENT ? this.event.metadata[VARIES]?.toLowerCase().split(',') : undefined;
    return !!varying && types.some((type) => varying.includes(type.toLowerCase()));
  }

  /** Undefined if it lacks one. Many of the kernel's lines about an adapter name none, and those count together. */
  entities(types: string[]): Entity[] | undefined {
    const found: Entity[] = [];
    for (const type of types) {
      const lowered = type.toLowerCase();
      const entityType = (NAMES.get(lowered) ?? [type]).find((name) => this.value(name));
      if (entityType) found.push({ entityType, entityValue: clip(this.value(entityType), MAX_VALUE) });
      else if (lowered !== 'nic') return undefined;
    }
    return found;
  }

  /** Which of its entities of these types it names, as one text. */
  valueIn(types: string[]): string | undefined {
    if (this.variesIn(types)) return SEVERAL;
    const entities = this.entities(types);
    return entities && joinValues(entities);
  }

  /** A register is written in binary, with bit 0 last. */
  hasBit(register: string, bits: number[]): boolean {
    const digits = this.value(register);
    return bits.some((bit) => digits.at(-1 - bit) === '1') && /^[01]+$/.test(digits);
  }

  private value(type: string): string {
    this.byType ??= new Map(
      this.event.entitiesImpacted.map((one) => [one.entityType.toLowerCase(), one.entityValue] as const).reverse(),
    );
    return this.byType.get(type.toLowerCase()) ?? '';
  }
}

export function joinValues(entities: Entity[]): string {
  return entities.map(({ entityValue }) => entityValue).join('/');
}
