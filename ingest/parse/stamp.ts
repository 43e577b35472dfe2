import { joinStamp, type Stamp } from '../../core/stamp.js';
import { isMapping } from '../../platform/mapping.js';
import { BadField, isUnset, mustBe, objectWith, readInteger } from './values.js';

interface Instant {
  seconds: number;
  nanos: number;
}

const GO_ZERO_TIME = -62_135_596_800;
const END_OF_9999 = 253_402_300_799;

const RFC_3339 =
  /^(\d{4}-\d\d-\d\d)[T ]((?:[01]\d|2[0-3]):[0-5]\d):([0-5]\d|60)(?:[.,](\d+))? ?(?:Z|([+-])([01]\d|2[0-3])(?::?([0-5]\d))?)$/i;
const EXPECTED = 'an RFC 3339 time with an offset, such as 2026-01-02T03:04:05Z, or {"seconds": ..., "nanos": ...}';

const readParts = objectWith(['seconds', 'nanos']);

/** Undefined where the sender set no time, which Go and protobuf write as their zero times. */
export function readStamp(value: unknown, field: string): Stamp | undefined {
  if (isUnset(value) || value === '') return undefined;
  const instant = isMapping(value) ? fromParts(value, field) : fromText(value);
  if (!instant) throw mustBe(EXPECTED, value, field);

  const { seconds, nanos } = instant;
  if (nanos === 0 && (seconds === 0 || seconds === GO_ZERO_TIME)) return undefined;
  if (seconds < 0 || seconds > END_OF_9999) throw new BadField(field, 'must be in the years 1970 to 9999');
  return joinStamp(seconds, nanos);
}

function fromParts(value: object, field: string): Instant | undefined {
  const { seconds, nanos } = readParts(value, field);
  // Some other way of writing a time must not pass for none.
  if (seconds === undefined && nanos === undefined && !Object.values(value).every(isUnset)) return undefined;
  return {
    seconds: readInteger(seconds, `${field}.seconds`, GO_ZERO_TIME, END_OF_9999),
    nanos: readInteger(nanos, `${field}.nanos`, 0, 999_999_999),
  };
}

function fromText(value: unknown): Instant | undefined {
  const parts = typeof value === 'string' ? RFC_3339.exec(value.trim()) : null;
  if (!parts) return undefined;
  const [, date = '', hourAndMinute = '', second, fraction = '', sign, offsetHours = 0, offsetMinutes = 0] = parts;

  const minute = new Date(`${date}T${hourAndMinute}:00Z`);
  // Date would read 30 February as a day in March.
  if (minute.getUTCDate() !== Number(date.slice(8))) return undefined;
  const offset = (sign === '-' ? -60 : 60) * (Number(offsetHours) * 60 + Number(offsetMinutes));
  return {
    seconds: minute.getTime() / 1000 + Number(second) - offset,
    nanos: Number(fraction.slice(0, 9).padEnd(9, '0')),
  };
}
