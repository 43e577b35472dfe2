/** Reads what NVSentinel has written on a Node, in the spellings of its old and new releases. */
import { isOwnAgent, type HealthEvent } from '../../core/event.js';
import type { Node, Taint } from '../../core/kubernetes.js';
import { NVSENTINEL } from '../../core/marks/nvsentinel.js';
import type { Label } from '../../core/policy.js';
import { earliest, millisecondsOf, stampAt } from '../../core/stamp.js';
import { messageOf } from '../../core/text.js';
import { readStamp } from '../../ingest/parse/stamp.js';
import { BadField, mustBe, objectWith, readFlag, readInteger, readList, readName } from '../../ingest/parse/values.js';
import { parseWireEvent } from '../../ingest/parse/wire.js';
import { isMapping } from '../../platform/mapping.js';
import { REPAIRS_ANNOTATION, type TheirQuarantine } from './adopt.js';

/** The latest request of one equivalence group. */
export interface NotedRepair {
  /** A reset's ends in the UUID of its GPU. */
  group: string;
  name: string;
  createdAt: number;
  /** The recommended action that it was for. The oldest releases do not say. */
  actionName: string;
  kind: string;
  attempts: number;
}

const DOCUMENT_ID = /^[0-9a-f]{24}$/;

const readTaint = objectWith(['key', 'value', 'effect', 'preExisting']);
const readState = objectWith(['equivalenceGroups']);
const readGroup = objectWith(['maintenanceCR', 'createdAt', 'actionName', 'kind', 'attemptCount', 'retryCount']);

export function readMarks(node: Node, now: number): Omit<TheirQuarantine, 'repairs'> {
  const events = annotation(node, NVSENTINEL.events, (value) =>
    [value ?? []]
      .flat()
      .filter(isFromMonitor)
      .map((written, index): HealthEvent => {
        const event = parseWireEvent(written, index, node.metadata.name);
        const generatedTimestamp = earliest([event.generatedTimestamp ?? stampAt(now), stampAt(now)]);
        return { ...event, generatedTimestamp, ...(DOCUMENT_ID.test(event.id) && { inTheirStore: true }) };
      }),
  );
  return {
    events,
    taints: annotation(node, NVSENTINEL.taints, (value) => readList(value, 'taints', addedTaint).flat()),
    labels: annotation(node, NVSENTINEL.labels, (value) => readList(value, 'labels', label)),
  };
}

export function readRepairs(node: Node): NotedRepair[] {
  return annotation(node, REPAIRS_ANNOTATION, (value) => {
    const { equivalenceGroups = {} } = readState(value ?? {}, 'it');
    if (!isMapping(equivalenceGroups)) throw mustBe('an object', equivalenceGroups, 'equivalenceGroups');
    return Object.entries(equivalenceGroups).map(([group, written]) => {
      const fields = readGroup(written, group);
      const createdAt = readStamp(fields.createdAt, 'createdAt');
      return {
        group,
        name: readName(fields.maintenanceCR, 'maintenanceCR'),
        createdAt: createdAt ? millisecondsOf(createdAt) : 0,
        actionName: readName(fields.actionName, 'actionName'),
        kind: readName(fields.kind, 'kind'),
        attempts: readInteger(fields.attemptCount ?? fields.retryCount, 'attemptCount', 0, 2 ** 31),
      };
    });
  });
}

/** A node that we handed back may list faults of our own. The ledger or the Node still has those. */
function isFromMonitor(event: unknown): boolean {
  return !(isMapping(event) && typeof event.agent === 'string' && isOwnAgent(event.agent));
}

function addedTaint(value: unknown, field: string): Taint[] {
  const taint = readTaint(value, field);
  if (readFlag(taint.preExisting, `${field}.preExisting`)) return [];
  const { key, value: text } = label(value, field);
  return [{ key, ...(text && { value: text }), effect: readName(taint.effect, `${field}.effect`) }];
}

function label(written: unknown, field: string): Label {
  const { key, value } = readTaint(written, field);
  return { key: readName(key, `${field}.key`), value: readName(value, `${field}.value`) };
}

function annotation<T>(node: Node, key: string, read: (value: unknown) => T): T {
  try {
    return read(JSON.parse(node.metadata.annotations?.[key] || 'null'));
  } catch (error) {
    const field = error instanceof BadField ? `${error.field} ` : '';
    throw new Error(`its annotation ${key} cannot be read: ${field}${messageOf(error)}`, { cause: error });
  }
}
