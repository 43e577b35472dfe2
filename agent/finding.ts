import { askingFor, PERSON } from '../core/detection/code.js';
import { componentClassOf, lookUp, type CodeKey } from '../core/detection/codes.js';
import { NODE_AGENT, type AgentSettings } from '../core/detection/settings.js';
import type { Entity, HealthEvent } from '../core/event.js';
import { clip, printable } from '../core/text.js';

/** Something wrong, as a line or a state shows it. */
export interface Finding {
  key: CodeKey;
  /** The line, or what was read. */
  text: string;
  /** The PCI address of the GPU that it is about. */
  gpu?: string;
  /** What else it is about. Findings that differ in these are different faults. */
  entities?: Entity[];
  /** Finer places, which do not tell the lines of one flood apart. */
  details?: Entity[];
  metadata?: Record<string, string>;
  /** In place of the table's. */
  check?: string;
  /** What the line's own words make of it, in place of the table's action. `NONE` is not fatal. */
  reads?: string;
  /** The recovery action that the driver names, which outranks the table and the config's changes to it. */
  named?: string;
  /** In place of the table's, where the state may well be a passing one. */
  lasting?: number;
}

/** A finding with the table's verdict. It is fatal if it has an action. */
export interface Rated extends Finding {
  action?: string;
}

/** One thing that a state can tell. What it leaves open gives no observation. */
export interface Observation extends Finding {
  bad: boolean;
  /** It is good only by what the agent remembers, and so ends no fault that the agent has forgotten. */
  isRelative?: boolean;
  /** The GPU is no longer expected here. That does not show it well. */
  isUnseen?: boolean;
}

export interface GpuIdentity {
  uuid?: string;
  serial?: string;
}

/** A health event before it has a node, an ID and a time. */
export type Report = Pick<HealthEvent, 'agent' | 'componentClass' | 'checkName'> & Partial<HealthEvent>;

type Overrides = AgentSettings['codes'];

const MAX_MESSAGE = 1000;
/** These are the driver's word, so a change to their own row is meant to outrank it. */
const DRIVERS_WORD: CodeKey[] = ['xid-154', 'recovery_action'];

export function rate(finding: Finding, overrides: Overrides): Rated {
  const { key, reads, named } = finding;
  if (named && !DRIVERS_WORD.includes(key)) return { ...finding, action: named };
  if (!named && DRIVERS_WORD.includes(key)) return finding;
  const { isFatal, recommendedAction } = overrides[key] ?? {};
  const asked = recommendedAction ?? named ?? reads ?? lookUp(key).action ?? 'NONE';
  if (!(isFatal ?? asked !== 'NONE')) return finding;
  return { ...finding, action: asked === 'NONE' ? (recommendedAction ?? PERSON) : asked };
}

export function mustLast({ key, lasting }: Finding, overrides: Overrides): number {
  return overrides[key]?.for ?? lasting ?? lookUp(key).lasting ?? 0;
}

export function checkOf({ key, check }: Finding): string {
  return check ?? lookUp(key).check;
}

export function subjectOf({ gpu, entities = [] }: Finding): string {
  return [gpu, ...entities.map(({ entityValue }) => entityValue)].join(' ');
}

export function entity(entityType: string, entityValue: string | undefined): Entity[] {
  return entityValue ? [{ entityType, entityValue }] : [];
}

/** The one spelling of a GPU's address: as in an Xid, in lower case and with no function. */
export function gpuAddress(written: string): string {
  const [domain = '', bus, device] = written.toLowerCase().split(/[:.]/);
  return `${domain.replace(/^0+/, '').padStart(4, '0')}:${bus}:${device}`;
}

export function faultReport(finding: Rated, { uuid, serial }: GpuIdentity = {}, count?: number): Report {
  const { key, text, gpu, entities = [], details = [], metadata, action } = finding;
  return {
    ...reportOf(checkOf(finding)),
    isFatal: action !== undefined,
    isHealthy: false,
    ...askingFor(action ?? 'NONE'),
    errorCode: [lookUp(key).errorCode],
    entitiesImpacted: [...entity('PCI', gpu), ...entity('GPU_UUID', uuid), ...entities, ...details],
    message: clip(printable(text), MAX_MESSAGE),
    metadata: { ...metadata, ...(serial && { serial }), ...(count && { count: String(count) }) },
  };
}

/** With no entities and no codes, it clears the whole check. */
export function healthReport(check: string, proof: string, entities: Entity[] = [], errorCode: string[] = []): Report {
  return { ...reportOf(check), isFatal: false, isHealthy: true, message: proof, errorCode, entitiesImpacted: entities };
}

function reportOf(checkName: string): Report {
  return { version: 1, agent: NODE_AGENT, componentClass: componentClassOf(checkName), checkName };
}
