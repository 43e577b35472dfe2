import { z } from 'zod';
import { healthEvent, type HealthEvent } from '../../core/event.js';
import { isNodeName } from '../../core/selector.js';
import type { Stamp } from '../../core/stamp.js';
import { clip, listSome, plural, printable } from '../../core/text.js';
import { decodeText } from '../../platform/decode.js';
import { JsonError, parseJson } from '../../platform/json.js';

export const TRACE_LIMITS = { bytes: 64 * 2 ** 20, records: 200_000, days: 36_500, textLength: 200 };
export const DAY_MS = 24 * 60 * 60 * 1000;

/** A fault begins or ends. Its node, class and description identify it. */
export interface TraceEntry {
  /** Milliseconds since the first entry. */
  at: number;
  node: string;
  starts: boolean;
  level: string;
  componentClass: string;
  description: string;
}

type NumberedEntry = TraceEntry & { record: number };

export interface Trace {
  /** In order of time. Each end follows its start; a fault may have no end. */
  entries: TraceEntry[];
  /** In order of first fault. */
  nodes: string[];
  faults: number;
  /** The ends that match no start, by their place among the records, from 1. They are left out. */
  unmatchedEnds: number[];
}

/** Reads a JSON array, or JSON Lines, in the format of the InfiniteHBD trace. */
export function parseTrace(bytes: Uint8Array): Trace {
  const records = recordsIn(decodeText(bytes));
  if (records.length > TRACE_LIMITS.records) throw new Error(`has more than ${TRACE_LIMITS.records} records`);
  // Starts come first in a tie, so that a fault of zero length ends whatever the order of the file.
  const sorted = records.map(readRecord).sort((a, b) => a.at - b.at || Number(b.starts) - Number(a.starts));
  const { entries, unmatchedEnds } = pairUp(inOneSpelling(sorted));
  const origin = entries[0]?.at;
  if (origin === undefined) throw new Error('has no fault_start record');
  return {
    entries: entries.map(({ record, ...entry }) => ({ ...entry, at: entry.at - origin })),
    nodes: [...new Set(entries.map(({ node }) => node))],
    faults: entries.filter(({ starts }) => starts).length,
    unmatchedEnds: unmatchedEnds.sort((a, b) => a - b),
  };
}

/** What a monitor would have sent. A trace records no remedy, so every fault asks for a reboot. */
export function eventFor(entry: TraceEntry, generatedTimestamp: Stamp): HealthEvent {
  const { node: nodeName, componentClass, description, level } = entry;
  const check = { nodeName, agent: 'fault-trace', componentClass, checkName: description, generatedTimestamp };
  if (!entry.starts) return healthEvent({ ...check, isHealthy: true });
  const message = level ? `${level}: ${description}` : description;
  return healthEvent({ ...check, isFatal: true, recommendedAction: 'RESTART_BM', message });
}

/** An end must find its start, also where a person typed the two a little differently. The first spelling wins. */
function inOneSpelling(entries: NumberedEntry[]): NumberedEntry[] {
  const spellings = new Map<string, string>();
  const spell = (text: string): string => {
    const key = text
      .normalize('NFKC')
      .toLowerCase()
      .replace(/\s+|\.$/g, '');
    if (!spellings.has(key)) spellings.set(key, text);
    return spellings.get(key) ?? text;
  };
  return entries.map((entry) => ({
    ...entry,
    componentClass: spell(entry.componentClass),
    description: spell(entry.description),
  }));
}

/** Drops the end of a fault that began before the trace did, or that overlaps a longer one of the same kind. */
function pairUp(all: NumberedEntry[]): { entries: NumberedEntry[]; unmatchedEnds: number[] } {
  const open = new Map<string, number>();
  const unmatchedEnds: number[] = [];
  const entries = all.filter(({ node, componentClass, description, starts, record }) => {
    const key = JSON.stringify([node, componentClass, description]);
    const before = open.get(key) ?? 0;
    open.set(key, starts ? before + 1 : Math.max(before - 1, 0));
    if (!starts && before === 0) unmatchedEnds.push(record);
    return starts || before === 1;
  });
  return { entries, unmatchedEnds };
}

/** An end that was mistyped leaves its fault open for good, which a person should know before trusting the figures. */
export function noteOnEnds({ unmatchedEnds }: Trace): string[] {
  if (unmatchedEnds.length === 0) return [];
  const [count, places] = [plural(unmatchedEnds.length, 'fault_end record'), listSome(unmatchedEnds.map(String), 10)];
  return [`Left out ${count} with no earlier fault_start of the same node, Class and Desc: number ${places}.`];
}

function recordsIn(text: string): unknown[] {
  const lines = text.split(/\r\n|\r|\n/);
  const firstLine = lines.findIndex((line) => line.trim()) + 1;
  if (firstLine === 0) throw new Error('is empty');
  if (text.trimStart().startsWith('[')) return parseFromLine(text.trim(), firstLine) as unknown[];
  if (!lines.some((line) => /^\{.*\S/.test(line.trim()))) {
    throw new Error(
      `must be a JSON array of records, or have one record on each line, but line ${firstLine} is ${describe(lines[firstLine - 1])}`,
    );
  }
  return lines.flatMap((line, index) => (line.trim() ? [parseFromLine(line, index + 1)] : []));
}

function parseFromLine(text: string, firstLine: number): unknown {
  try {
    return parseJson(text);
  } catch (cause) {
    if (!(cause instanceof JsonError)) throw cause;
    throw new Error(`is not valid JSON on line ${firstLine + cause.line - 1}: ${cause.message}`, { cause });
  }
}

const asText = (value: unknown): unknown => (typeof value === 'number' ? String(value) : value);
const asNumber = (value: unknown): unknown =>
  typeof value === 'string' && /^\s*\d+(\.\d+)?\s*$/.test(value) ? Number(value) : value;

/** An object whose keys may be in any letter case. */
function fields<Shape extends z.ZodRawShape>(shape: Shape, error: string): z.ZodType<z.output<z.ZodObject<Shape>>> {
  const names = new Map(Object.keys(shape).map((name) => [name.toLowerCase(), name]));
  const respell = (value: unknown): unknown =>
    value && typeof value === 'object' && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).map(([key, part]) => [names.get(key.trim().toLowerCase()), part]))
      : value;
  return z.preprocess(respell, z.object(shape, error));
}

const TEXT = `text of 1 to ${TRACE_LIMITS.textLength} characters`;
const NODE_NAME = 'a Kubernetes node name (letters, digits, - and .)';
const DAYS = `a number of days from 0 to ${TRACE_LIMITS.days}`;
const EVENT_TYPES = ['fault_start', 'fault_end'];

const label = z.preprocess(asText, z.string(TEXT).overwrite(printable).trim().min(1).max(TRACE_LIMITS.textLength));
const recordSchema = fields(
  {
    node_id: z.preprocess(asText, z.string(NODE_NAME).trim().toLowerCase().refine(isNodeName, NODE_NAME)),
    event_time: z.preprocess(asNumber, z.number(DAYS).min(0).max(TRACE_LIMITS.days)),
    event_type: z
      .string(EVENT_TYPES.join(' or '))
      .trim()
      .toLowerCase()
      .refine((type) => EVENT_TYPES.includes(type), EVENT_TYPES.join(' or ')),
    fault_type: fields(
      { Level: z.string(TEXT).trim().max(TRACE_LIMITS.textLength).nullish(), Class: label, Desc: label },
      'an object with Level, Class and Desc',
    ),
  },
  'an object with node_id, event_time, event_type and fault_type',
);

function readRecord(written: unknown, index: number): NumberedEntry {
  const { data, error } = recordSchema.safeParse(written, { reportInput: true });
  if (!data) {
    const { path = [], message, input } = error.issues[0] ?? {};
    const subject = path.length > 0 ? `record ${index + 1}: ${path.join('.')}` : `record ${index + 1}`;
    throw new Error(`${subject} must be ${message}, but is ${describe(input)}`);
  }
  return {
    record: index + 1,
    at: Math.round(data.event_time * DAY_MS),
    node: data.node_id,
    starts: data.event_type === 'fault_start',
    level: data.fault_type.Level ?? '',
    componentClass: data.fault_type.Class,
    description: data.fault_type.Desc,
  };
}

function describe(value: unknown): string {
  if (value === undefined) return 'missing';
  if (value !== null && typeof value === 'object') return Array.isArray(value) ? 'a list' : 'an object';
  return clip(JSON.stringify(value), 60);
}
