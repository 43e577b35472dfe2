/** A protobuf timestamp, and the methods of Go's time that templates print it with. */
import { splitStamp, type Stamp } from '../../core/stamp.js';
import { Struct } from './values.js';

/** Go writes a layout as its reference time would look. */
const LAYOUT = /January|Jan|Monday|Mon|MST|2006|[Z-]07(?::?00)?|[.,](?:0+|9+)(?!\d)|0[1-6]|15|_2|[1-5]|PM|pm/g;

export function timestampOf(stamp: Stamp): Struct {
  const { seconds, nanos } = splitStamp(stamp);
  const time: Struct = new Struct({
    Format: (layout) => format(stamp, typeof layout === 'string' ? layout : ''),
    String: () => format(stamp, '2006-01-02 15:04:05.999999999 -0700 MST'),
    UTC: () => time,
    Unix: seconds,
    UnixMilli: seconds * 1000 + Math.floor(nanos / 1e6),
  });
  return new Struct({ Seconds: seconds, Nanos: nanos, AsTime: time });
}

function format(stamp: Stamp, layout: string): string {
  const [year = '', month = '', day = '', hour = '', minute = '', second = '', nanos = ''] = stamp.split(/\D/);
  const named = (options: Intl.DateTimeFormatOptions): string =>
    new Date(stamp).toLocaleString('en-US', { ...options, timeZone: 'UTC' });
  const clock = String(Number(hour) % 12 || 12).padStart(2, '0');
  const numbers = [month, day, clock, minute, second, year.slice(2)];
  const half = Number(hour) < 12 ? 'AM' : 'PM';
  const others: Record<string, string> = {
    2006: year,
    15: hour,
    _2: day.replace(/^0/, ' '),
    MST: 'UTC',
    PM: half,
    pm: half.toLowerCase(),
  };
  return layout.replace(LAYOUT, (word) => {
    if (/^0?\d$/.test(word)) return (numbers[Number(word) - 1] ?? '').replace(/^0/, word.length === 2 ? '0' : '');
    if (/^[.,]/.test(word)) {
      const fraction = word[0] + nanos.slice(0, word.length - 1);
      return word.endsWith('9') ? fraction.replace(/[.,]?0*$/, '') : fraction;
    }
    if (/^[Z-]/.test(word)) return word.startsWith('Z') ? 'Z' : word.replace('-07', '+00');
    const length = word.length > 3 ? 'long' : 'short';
    return others[word] ?? named(word.startsWith('Jan') ? { month: length } : { weekday: length });
  });
}
