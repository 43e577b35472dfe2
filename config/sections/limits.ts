import { z } from 'zod';
import type { BreakerSettings, Budget, Limit, MaintenanceWindow } from '../../core/policy.js';
import { isMapping } from '../../platform/mapping.js';
import { quote } from '../errors.js';
import {
  anyText,
  distinctList,
  flag,
  knownKeys,
  numeric,
  positiveDuration,
  readWith,
  section,
  text,
  textThat,
  withoutNulls,
  type Field,
} from '../fields.js';
import { labelKey, selector } from '../labels.js';

const WEEKDAYS = ['sunday', 'monday', 'tuesday', 'wednesday', 'thursday', 'friday', 'saturday'];
const MINUTES_PER_DAY = 24 * 60;

function percentage(ifZero: string): Field<number> {
  return z.preprocess(
    (value) => (typeof value === 'string' ? value.replace(/%$/, '') : value),
    numeric(z.number().gt(0, `must be more than 0; ${ifZero}`).max(100)),
  );
}

const longWindow = section({
  enabled: flag.prefault(true).describe('Whether this window trips the breaker too.'),
  percentage: percentage('to turn the window off, set enabled to false')
    .prefault(20)
    .describe('The share of the fleet that may be newly quarantined in this window.'),
  minNodes: numeric(z.int().min(1)).prefault(10).describe('So many always may, however small the fleet.'),
  duration: positiveDuration.prefault('6h').describe('The length of this window.'),
});

/** Whoever sets a limit of their own gets no second one unasked. */
function withOwnLimitAlone(written: unknown): unknown {
  const keys = withoutNulls(written);
  const hasOwnLimit = isMapping(keys) && ['percentage', 'maxNodes', 'duration'].some((key) => key in keys);
  return hasOwnLimit ? { longWindow: { enabled: false }, ...keys } : keys;
}

export const breaker: Field<BreakerSettings> = z.preprocess(
  withOwnLimitAlone,
  knownKeys({
    enabled: flag.prefault(true).describe('Whether a wave of quarantines trips the breaker.'),
    percentage: percentage('with 100, only maxNodes bounds the breaker')
      .prefault(50)
      .describe('The share of the fleet that may be newly quarantined in the window.'),
    maxNodes: numeric(z.int().min(0)).prefault(0).describe('The same bound as a number of nodes; 0 for none.'),
    duration: positiveDuration.prefault('5m').describe('The length of the sliding window.'),
    nodeSelector: selector
      .prefault('nvidia.com/gpu.present=true')
      .describe('Nodes inside and outside it are counted apart.'),
    longWindow: longWindow
      .prefault({})
      .describe('Catches a slow wave. If not given, it is off where percentage, maxNodes or duration is set.'),
  }),
);

const limit = z.union([z.string(), z.number()]).transform(readWith(parseLimit));

const budget = section({
  name: text.optional().describe('Unique; shown as the reason for a wait.'),
  selector: selector.prefault('').describe('The nodes that the budget covers.'),
  topologyKey: labelKey.optional().describe('The budget applies to each value of this label apart.'),
  maxQuarantined: limit.optional().describe('How many nodes may be quarantined at once: a count or a percentage.'),
  maxDisrupting: limit.optional().describe('How many nodes may be drained or repaired at once.'),
  maxGroupsDisrupting: limit.optional().describe('How many values of topologyKey may have such nodes at once.'),
  maxUnhealthy: limit.optional().describe('With more nodes than this faulty or not Ready, disruption waits.'),
})
  .refine(
    (keys) => keys.maxQuarantined ?? keys.maxDisrupting ?? keys.maxGroupsDisrupting ?? keys.maxUnhealthy,
    'needs maxQuarantined, maxDisrupting, maxGroupsDisrupting or maxUnhealthy',
  )
  .refine(({ maxGroupsDisrupting, topologyKey }) => !maxGroupsDisrupting || topologyKey, {
    path: ['maxGroupsDisrupting'],
    message: 'needs a topologyKey, the label that says which nodes are one group',
  });

export const budgets: Field<Budget[]> = distinctList(budget, ({ name }) => name).transform((entries) =>
  entries.map((entry, index) => ({ ...entry, name: entry.name ?? `budgets[${index}]` })),
);

const timeOfDay = anyText.transform(readWith(parseTimeOfDay));

export const maintenanceWindow: Field<MaintenanceWindow> = section({
  days: z
    .array(anyText.transform(readWith(parseWeekday)))
    .min(1)
    .prefault(WEEKDAYS)
    .describe('The days on which the window opens.'),
  start: timeOfDay.refine((minutes) => minutes < MINUTES_PER_DAY, 'must be before 24:00').describe('When it opens.'),
  end: timeOfDay
    .transform((minutes) => minutes % MINUTES_PER_DAY)
    .describe('When it closes; on the next day if that is not after the start.'),
  timeZone: textThat(isTimeZone, 'a time zone, such as Europe/Berlin').prefault('UTC').describe('An IANA time zone.'),
  selector: selector.prefault('').describe('The nodes that the window is for.'),
});

function parseLimit(written: string | number): Limit {
  const value = String(written).trim();
  if (/^\d{1,9}$/.test(value)) return { count: Number(value) };
  const percent = Number(/^(\d+(?:\.\d+)?) ?%$/.exec(value)?.[1]);
  if (percent <= 100) return { percent };
  throw new Error(`${quote(written)} is neither a whole number, such as 5, nor a percentage from 0% to 100%`);
}

function parseWeekday(written: string): number {
  const word = written.trim().toLowerCase();
  const day = WEEKDAYS.findIndex((name) => word.length >= 3 && name.startsWith(word));
  if (day < 0) throw new Error(`${quote(written)} is not a day; write Mon, Tue, Wed, Thu, Fri, Sat or Sun`);
  return day;
}

/** TOML's own times come with seconds. */
function parseTimeOfDay(written: string): number {
  const [, hours, minutes] = /^(\d\d?):([0-5]\d)(?::00(?:\.0+)?)?$/.exec(written.trim()) ?? [];
  const total = Number(hours) * 60 + Number(minutes);
  if (total <= MINUTES_PER_DAY) return total;
  throw new Error(`${quote(written)} is not a time of day; write it as "06:00" or "22:30"`);
}

function isTimeZone(timeZone: string): boolean {
  try {
    new Intl.DateTimeFormat('en-US', { timeZone });
    return true;
  } catch {
    return false;
  }
}
