import { z } from 'zod';
import { CODE, type Measure } from '../../core/patterns/pattern.js';
import { EventFilter } from '../cel/event-filter.js';
import { quote, suggest } from '../errors.js';
import { anyText, choice, distinctList, numeric, positiveDuration, readWith, section } from '../fields.js';
import { spelledAs, text, textThat, type Field } from '../fields.js';
import { PACKS, type PackName } from '../patterns/packs.js';
import { fatalIfAsking, severity } from './sources.js';

const MAX_PATTERNS = 200;
const MAX_COUNT = 500;
/** A ledger remembers no more. */
const MAX_REPAIRS = 100;
const MAX_WINDOW_DAYS = 90;

const window = positiveDuration.refine(
  (ms) => ms <= MAX_WINDOW_DAYS * 86_400_000,
  `must be at most ${MAX_WINDOW_DAYS}d`,
);
const count = (least: number, most = MAX_COUNT): Field<number> => numeric(z.int().min(least).max(most));

/** One entry needs no brackets. */
function listOf<T>(entry: Field<T>, most = 200): Field<T[]> {
  const entries = z.array(entry).max(most, `must have at most ${most} entries`);
  return z.union([entries, entry.transform((one) => [one])]).transform((all) => [...new Set(all)]);
}

const name = text.transform((written) => written.trim());
const entityTypes = listOf(
  name.transform((written) => String(spelledAs([CODE], written))),
  4,
);
const places = entityTypes.refine((types) => !types.includes(CODE), `takes entity types; ${CODE} belongs under per`);

const bursts = section({
  count: count(2).describe('How many bursts.'),
  gap: positiveDuration.prefault('3m').describe('An event that is further from the one before starts a new burst.'),
  sticky: section({ codes: listOf(name), gap: window })
    .optional()
    .describe('A longer gap for codes that are logged again and again until the device recovers.'),
});

const alone = section({ except: listOf(name).prefault([]).describe('The codes that may come with it.') });

const written = section({
  name: textThat(
    (one) => /^[a-z\d]([\w.-]{0,61}[a-z\d])?$/i.test(one),
    'a name of up to 63 letters, digits, -, _ and .',
  ).describe("Unique; the check of its faults. It takes the place of a pack's pattern of that name."),
  description: anyText
    .refine((one) => one.length <= 500, 'must be at most 500 characters')
    .prefault('')
    .describe("Starts the fault's message."),
  checks: listOf(name).prefault([]).describe('Takes only events of these checks.'),
  codes: listOf(name).prefault([]).describe('Takes only events with one of these error codes.'),
  bits: z
    .record(text, listOf(count(0, 63)))
    .prefault({})
    .describe('Takes only events with one of these bits set, by the entity that holds the register.'),
  when: text
    .transform(readWith((expression) => new EventFilter(expression)))
    .optional()
    .describe('Takes only events for which this CEL expression over event is true.'),
  per: entityTypes.prefault([]).describe('Entity types, or code. Events that differ in them are counted apart.'),
  confinedTo: places.prefault([]).describe('Entity types in which all the events must agree.'),
  within: window.describe('How far back it looks.'),
  count: count(1).optional().describe('Matches at this many events.'),
  bursts: z
    .union([bursts, count(2).transform((many) => bursts.parse({ count: many }))])
    .optional()
    .describe('Matches at this many bursts of events.'),
  distinct: section({ count: count(2), of: places.refine((types) => types.length > 0, 'must not be empty') })
    .optional()
    .describe('Matches once the events name this many different entities.'),
  alone: z
    .union([alone, z.literal(true).transform(() => alone.parse({}))])
    .optional()
    .describe('Matches an event with no other error of these checks beside it.'),
  repairs: count(1, MAX_REPAIRS).optional().describe('Matches an event that comes after this many repairs.'),
  componentClass: text.prefault('Node').describe("The fault's component class."),
  ...severity,
  clearedBy: choice(['repair', 'quiet', 'person'])
    .optional()
    .describe('What ends the fault. By default a repair, or a quiet period if it asks for none.'),
  quiet: window.optional().describe('How long the events must stay away, with clearedBy: quiet. By default, within.'),
});

const MEASURES = ['count', 'bursts', 'distinct', 'alone', 'repairs'] as const;

export const pattern = written.transform((entry, context) => {
  const { count, bursts, distinct, alone, repairs, recommendedAction = 'NONE', ...rest } = fatalIfAsking(entry);
  const measures: (Measure | undefined)[] = [
    count === undefined ? undefined : { kind: 'count', count },
    bursts && { kind: 'bursts', ...bursts },
    distinct && { kind: 'distinct', ...distinct },
    alone && { kind: 'alone', count: 1, ...alone },
    repairs === undefined ? undefined : { kind: 'repairs', count: repairs },
  ];
  const [measure, second] = measures.filter((one) => one !== undefined);
  const clearedBy = entry.clearedBy ?? ((entry.quiet ?? recommendedAction === 'NONE') ? 'quiet' : 'repair');
  const quiet = entry.quiet ?? entry.within;
  const problems: [unknown, string[], string][] = [
    [!measure, [], `needs one of ${MEASURES.join(', ')}`],
    [second, [], `has both ${measure?.kind} and ${second?.kind}; write a pattern for each`],
    [
      entry.checks.length + entry.codes.length === 0 && !entry.when,
      [],
      'needs checks, codes or when, to say which events it takes',
    ],
    [alone && entry.codes.length === 0, ['alone'], 'needs codes, to tell its own error from others'],
    [entry.confinedTo.length > 0 && !(count ?? bursts), ['confinedTo'], 'goes only with count or bursts'],
    [bursts?.sticky && !entry.per.includes(CODE), ['bursts', 'sticky'], `needs ${CODE} under per`],
    [bursts && (bursts.count - 1) * bursts.gap >= entry.within, ['bursts'], 'cannot fit into within; shorten the gap'],
    [bursts && clearedBy === 'quiet' && quiet <= bursts.gap, ['quiet'], "must be longer than the bursts' gap"],
    [entry.quiet && clearedBy !== 'quiet', ['quiet'], 'goes only with clearedBy: quiet'],
  ];
  for (const [isSo, path, message] of problems) if (isSo) context.addIssue({ code: 'custom', path, message });
  return measure ? { ...rest, isFatal: rest.isFatal === true, recommendedAction, measure, clearedBy, quiet } : z.NEVER;
});

export type WrittenPattern = z.output<typeof pattern>;

export const patterns = distinctList(pattern, (one) => one.name).refine(
  (all) => all.length <= MAX_PATTERNS,
  `must have at most ${MAX_PATTERNS} entries`,
);

const packName = choice(Object.keys(PACKS) as PackName[]);

const packInPart = section({
  name: packName,
  except: listOf(name).prefault([]).describe('The names of the patterns to leave out.'),
}).transform((pack, context) => {
  const known = Object.keys(PACKS[pack.name]);
  const except = pack.except.map((one) => String(spelledAs(known, one)));
  except.forEach((one, index) => {
    const message = `${quote(one)} is not in the pack ${pack.name}; ${suggest(one, known)}`;
    if (!known.includes(one)) context.addIssue({ code: 'custom', path: ['except', index], message });
  });
  return { ...pack, except };
});

export const patternPacks = distinctList(
  z.union([packInPart, packName.transform((whole) => ({ name: whole, except: [] as string[] }))]),
  (pack) => pack.name,
);
