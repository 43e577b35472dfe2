import {
  isReservedAgent,
  PROCESSING_STRATEGIES,
  RECOMMENDED_ACTIONS,
  type Entity,
  type IncomingEvent,
  type Overrides,
} from '../../core/event.js';
import type { StringMap } from '../../core/kubernetes.js';
import { isNodeName } from '../../core/selector.js';
import { clip, printable } from '../../core/text.js';
import { isMapping } from '../../platform/mapping.js';
import { LIMITS } from './limits.js';
import { readStamp } from './stamp.js';
import {
  BadField,
  enumOf,
  isUnset,
  mustBe,
  objectWith,
  readFlag,
  readInteger,
  readList,
  readName,
  readRequiredName,
  readText,
} from './values.js';

const MAX_UINT32 = 2 ** 32 - 1;

const readEventFields = objectWith([
  'version',
  'id',
  'nodeName',
  'agent',
  'componentClass',
  'checkName',
  'isFatal',
  'isHealthy',
  'message',
  'recommendedAction',
  'customRecommendedAction',
  'errorCode',
  'entitiesImpacted',
  'metadata',
  'generatedTimestamp',
  'quarantineOverrides',
  'drainOverrides',
  'processingStrategy',
]);
const readEntityFields = objectWith(['entityType', 'entityValue']);
const readOverrideFields = objectWith(['force', 'skip']);
const readAction = enumOf(RECOMMENDED_ACTIONS);
const readStrategy = enumOf(PROCESSING_STRATEGIES);

/** Throws a `BadField` for the first field that is wrong. */
export function readEvent(value: unknown, ownNode?: string): IncomingEvent {
  const fields = readEventFields(value, '');
  const isHealthy = readFlag(fields.isHealthy, 'isHealthy');
  const strategy = readStrategy(fields.processingStrategy, 'processingStrategy');
  const event: IncomingEvent = {
    // Protobuf cannot tell 0 from unset, so both mean the first version.
    version: readInteger(fields.version, 'version', 0, MAX_UINT32) || 1,
    id: readText(fields.id, 'id'),
    nodeName: readNodeName(readName(fields.nodeName, 'nodeName') || ownNode, 'nodeName'),
    agent: readAgent(fields.agent, 'agent'),
    componentClass: readName(fields.componentClass, 'componentClass'),
    checkName: readRequiredName(fields.checkName, 'checkName'),
    isFatal: readFlag(fields.isFatal, 'isFatal') && !isHealthy,
    isHealthy,
    message: readText(fields.message, 'message'),
    recommendedAction: readAction(fields.recommendedAction, 'recommendedAction'),
    customRecommendedAction: readName(fields.customRecommendedAction, 'customRecommendedAction'),
    errorCode: readList(fields.errorCode, 'errorCode', readName),
    entitiesImpacted: readList(fields.entitiesImpacted, 'entitiesImpacted', readEntity),
    metadata: readMetadata(fields.metadata, 'metadata'),
    processingStrategy: strategy === 'UNSPECIFIED' ? 'EXECUTE_REMEDIATION' : strategy,
  };
  if (event.errorCode.length > LIMITS.errorCodes) {
    throw new BadField('errorCode', `has more than ${LIMITS.errorCodes} codes; send them in several events`);
  }
  if (event.recommendedAction === 'CUSTOM' && event.customRecommendedAction === '') {
    throw new BadField('customRecommendedAction', 'is required when recommendedAction is CUSTOM');
  }

  const stamp = readStamp(fields.generatedTimestamp, 'generatedTimestamp');
  if (stamp) event.generatedTimestamp = stamp;
  for (const name of ['quarantineOverrides', 'drainOverrides'] as const) {
    if (name in fields) event[name] = readOverrides(fields[name], name);
  }
  return event;
}

function readNodeName(value: unknown, field: string): string {
  const name = readRequiredName(value, field);
  if (!isNodeName(name)) throw mustBe("a node's name: up to 253 lower-case letters, digits, '-' and '.'", name, field);
  return name;
}

function readAgent(value: unknown, field: string): string {
  const agent = readRequiredName(value, field);
  if (isReservedAgent(agent)) throw new BadField(field, `must not be ${agent}, which Lazaret keeps for itself`);
  return agent;
}

function readEntity(value: unknown, field: string): Entity {
  const { entityType, entityValue } = readEntityFields(value, field);
  return {
    entityType: readRequiredName(entityType, `${field}.entityType`),
    entityValue: readName(entityValue, `${field}.entityValue`),
  };
}

function readOverrides(value: unknown, field: string): Overrides {
  const { force, skip } = readOverrideFields(value, field);
  return { force: readFlag(force, `${field}.force`), skip: readFlag(skip, `${field}.skip`) };
}

function readMetadata(value: unknown, field: string): StringMap {
  if (isUnset(value)) return {};
  if (!isMapping(value)) throw mustBe('an object of strings', value, field);
  // Unlike assignment, fromEntries keeps a key called __proto__ as data.
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => {
      if (key.includes('\0')) throw new BadField(field, 'has a key with a NUL character, which cannot be stored');
      const text = typeof item === 'boolean' ? String(item) : item;
      return [readText(key, field), readText(text, `${field}.${printable(clip(key, 80))}`)];
    }),
  );
}
