import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { formatDuration, parseDuration } from '../../../core/duration.js';
import { toWire } from '../../../core/event.js';
import { checkSelector, selects } from '../../../core/selector.js';
import { joinStamp } from '../../../core/stamp.js';
import { fillTemplate, unknownVariables, type TemplateValues } from '../../../core/template.js';
import { BadEvents, parseEvents } from '../../../ingest/parse/events.js';

const RUNS = { seed: 1, numRuns: 500 };

const textOf = (...pieces: string[]) => fc.string({ unit: fc.constantFrom(...pieces), maxLength: 8 });
const read = (text: string) => parseEvents(Buffer.from(text));

function attempt<T>(parse: () => T): T | Error {
  try {
    return parse();
  } catch (error) {
    return error as Error;
  }
}

describe('fuzzed events', () => {
  const least = { nodeName: 'n1', agent: 'a', checkName: 'c' };

  it('are split at the right places, whatever their text holds', () => {
    const messages = fc.array(textOf('{', '}', '[', ']', '"', '\\', ',', '\n', '💥'), { minLength: 1, maxLength: 4 });
    const property = fc.property(messages, textOf(' ', '\n', '\r\n', '\t'), fc.nat(2), (texts, gap, indent) => {
      const body = texts.map((message) => JSON.stringify({ ...least, message }, null, indent)).join(gap);
      expect(read(body).map(({ message }) => message)).toEqual(texts);
    });
    fc.assert(property, RUNS);
  });

  it('with damaged bytes are refused by name, or read as events that survive the wire', () => {
    const stamp = '2026-01-02T03:04:05.6+07:00';
    const entitiesImpacted = [{ entityType: 'GPU', entityValue: '0' }];
    const whole = { ...least, isFatal: true, errorCode: ['79'], entitiesImpacted, generatedTimestamp: stamp };
    const bytes = [...Buffer.from(JSON.stringify({ events: [whole] }))];
    const byte = fc.oneof(fc.nat(255), fc.constantFrom(...Buffer.from('{}[]",:\\0-')));
    const cuts = fc.array(fc.tuple(fc.nat(bytes.length), fc.nat(2), fc.array(byte, { maxLength: 2 })), {
      maxLength: 3,
    });
    const property = fc.property(cuts, (damage) => {
      const body = damage.reduce((rest, [at, removed, added]) => rest.toSpliced(at, removed, ...added), bytes);
      const events = attempt(() => parseEvents(Buffer.from(body)));
      if (events instanceof Error) return void expect(events).toBeInstanceOf(BadEvents);
      const stamped = events.map((event) => ({ generatedTimestamp: joinStamp(1, 0), ...event }));
      expect(read(JSON.stringify(stamped.map(toWire)))).toEqual(stamped);
    });
    fc.assert(property, { ...RUNS, numRuns: 2000 });
  });

  it('keep their instant at any offset, to the nanosecond', () => {
    const instant = fc.tuple(fc.integer({ min: 1e5, max: 4e9 }), fc.nat(999_999_999));
    const property = fc.property(instant, fc.integer({ min: -1439, max: 1439 }), ([seconds, nanos], minutes) => {
      const offset = `${minutes < 0 ? '-' : '+'}${new Date(Math.abs(minutes) * 60_000).toISOString().slice(11, 16)}`;
      const generatedTimestamp = joinStamp(seconds + minutes * 60, nanos).replace('Z', offset);
      const [event] = read(JSON.stringify({ ...least, generatedTimestamp }));
      expect(event?.generatedTimestamp).toBe(joinStamp(seconds, nanos));
    });
    fc.assert(property, RUNS);
  });
});

describe('fuzzed durations', () => {
  it('are refused with their text, or are whole milliseconds that can be written again', () => {
    const property = fc.property(textOf('0', '1', '999', '.', 'ms', 's', 'm', 'h', 'd', ' ', '-', '+', 'e'), (text) => {
      const length = attempt(() => parseDuration(text));
      if (length instanceof Error) return void expect(length.message).toContain(JSON.stringify(text));
      expect(parseDuration(formatDuration(length))).toBe(length);
    });
    fc.assert(property, { ...RUNS, numRuns: 2000 });
  });

  it('are the sum of their parts', () => {
    const units = Object.entries({ ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 });
    const parts = fc.array(fc.tuple(fc.nat(2000), fc.constantFrom(...units)), { minLength: 1, maxLength: 4 });
    const property = fc.property(parts, (written) => {
      const text = written.map(([quarters, [unit]]) => `${quarters / 4}${unit}`).join('');
      const sum = written.reduce((total, [quarters, [, size]]) => total + (quarters / 4) * size, 0);
      expect(parseDuration(text)).toBe(Math.round(sum));
    });
    fc.assert(property, RUNS);
  });
});

describe('fuzzed selectors', () => {
  const key = fc.constantFrom('a', 'b', 'in', 'x.io/c', 'constructor');
  const value = fc.constantFrom('1', '2', 'in');

  it('select as their terms say, however they are spaced', () => {
    const meanings: Record<string, (has: string | undefined, values: string[]) => boolean> = {
      K: (has) => has !== undefined,
      '!_K': (has) => has === undefined,
      'K_=_V': (has, [first]) => has === first,
      'K_==_V': (has, [first]) => has === first,
      'K_!=_V': (has, [first]) => has !== first,
      'K in_(_L_)': (has, values) => values.some((one) => one === has),
      'K notin_(_L_)': (has, values) => values.every((one) => one !== has),
    };
    const term = fc.tuple(
      fc.constantFrom(...Object.keys(meanings)),
      key,
      fc.array(value, { minLength: 1, maxLength: 2 }),
    );
    const terms = fc.array(term, { maxLength: 3 });
    const property = fc.property(terms, fc.dictionary(key, value), textOf(' '), (chosen, labels, gap) => {
      const written = chosen.map(([form, name, values]) =>
        form.replace('K', name).replace('V', values[0]!).replace('L', values.join('_,_')),
      );
      const has = new Map(Object.entries(labels));
      const expected = chosen.every(([form, name, values]) => meanings[form]!(has.get(name), values));
      expect(selects(written.join('_,_').replaceAll('_', gap), labels)).toBe(expected);
    });
    fc.assert(property, RUNS);
  });

  it('are refused with the cause, or can be applied', () => {
    const junk = textOf('a', '1', ' in ', '(', ')', ',', '=', '!', '<', '>', '/', ' ', '-', '\n');
    const property = fc.property(junk, fc.dictionary(key, value), (text, labels) => {
      const refusal = attempt(() => checkSelector(text));
      if (refusal) expect(refusal.message).toMatch(/is not a (selector term|valid label)|needs a whole number/);
      else expect(selects(text, labels)).toBeTypeOf('boolean');
    });
    fc.assert(property, { ...RUNS, numRuns: 2000 });
  });
});

describe('fuzzed templates', () => {
  const hostile = textOf('{{', '}}', '{{ node }}', '$&', '$1', '\\', '"', '\n', 'a: ');

  it('take any value as plain text', () => {
    const property = fc.property(hostile, textOf('a', ' ', '$', '"'), (message, around) => {
      const template = { list: [`${around}{{message}}${around}`], whole: '{{ message }}' };
      expect(fillTemplate(template, { message, node: 'n1' } as TemplateValues)).toEqual({
        list: [around + message + around],
        whole: message,
      });
    });
    fc.assert(property, RUNS);
  });

  it('that pass the check have no placeholder left once filled', () => {
    const property = fc.property(textOf('{{', '}}', '{{ node }}', 'node', 'nod', ' '), (text) => {
      const filled = fillTemplate(text, { node: '{' } as TemplateValues);
      fc.pre(unknownVariables(text).length === 0);
      expect(filled).not.toMatch(/\{\{ *node *\}\}/);
    });
    fc.assert(property, RUNS);
  });
});
