import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { formatDuration, parseDuration } from '../../core/duration.js';
import { checkSelector, isLabelKey, isNodeName, matchesGlob, selects } from '../../core/selector.js';
import { fillTemplate, unknownVariables, type TemplateValues } from '../../core/template.js';

describe('durations', () => {
  it.each(Object.entries({ '0': 0, '1h30m': 5_400_000, '1.5s': 1500, '.5m': 30_000, '2000µs': 2, '1d': 86_400_000 }))(
    'reads %s',
    (text, milliseconds) => expect(parseDuration(text)).toBe(milliseconds),
  );

  it.each(['', '5', '-1s', '1M', '1h30', '1e3s', '5 minutes', '3651d', `${'9'.repeat(400)}s`])('refuses %j', (text) => {
    expect(() => parseDuration(text)).toThrow(/not a duration|negative|too long/);
  });

  it('writes what it can read back', () => {
    expect([5_400_000, 45_000, 250, -1].map(formatDuration)).toEqual(['1h30m', '45s', '250ms', '0s']);
    const roundTrip = fc.property(fc.nat(), (length) => parseDuration(formatDuration(length)) === length);
    fc.assert(roundTrip, { seed: 1 });
  });
});

describe('selectors', () => {
  const labels = { 'a.io/zone': 'east', gpus: '8', blank: '' };

  it.each([
    '',
    'gpus',
    '! spot',
    '!constructor',
    'blank=',
    'spot!=a',
    'gpus>7,gpus<9',
    'spot notin (a)',
    'a.io/zone in (west, east), gpus == 8',
  ])('%j selects', (selector) => expect(selects(selector, labels)).toBe(true));

  it.each(['spot', '!blank', 'spot=', 'gpus!=8', 'gpus>8', 'blank<1', 'gpus notin (4,8)', 'gpus,spot'])(
    '%j does not select',
    (selector) => expect(selects(selector, labels)).toBe(false),
  );

  it.each(['a,', 'a b', 'a in (b', 'a=b=c', 'a>x', '=a', 'a/b/c', 'a=-b', '!a=b'])('%j is refused', (selector) => {
    expect(() => checkSelector(selector)).toThrow(/is not a|needs a whole number/);
  });

  it('knows valid names', () => {
    expect(['a', 'a.io/B_c', '/a', 'A.io/b', 'a'.repeat(64)].filter(isLabelKey)).toEqual(['a', 'a.io/B_c']);
    expect(['ip-1.internal', '', 'A', 'a..b', 'a-', 'a\n', 'a'.repeat(254)].filter(isNodeName)).toEqual([
      'ip-1.internal',
    ]);
  });

  it('matches globs as the equal regular expression does', () => {
    const from = (characters: string) => fc.string({ unit: fc.constantFrom(...characters), maxLength: 6 });
    const property = fc.property(from('ab*?'), from('ab'), (glob, text) => {
      const pattern = new RegExp(`^${glob.replaceAll('?', '.').replaceAll('*', '.*')}$`);
      return matchesGlob(glob, text) === pattern.test(text);
    });
    fc.assert(property, { seed: 1, numRuns: 2000 });
  });
});

describe('templates', () => {
  const values = { node: 'a', attempt: '2', message: '{{ node }} $& "', gpuUuids: ['x', 'y'] } as TemplateValues;

  it('fills values in one pass, and leaves keys alone', () => {
    const template = {
      '{{ node }}': ['{{node}}-{{ attempt }}', '{{ message }}', 1, null],
      all: '{{ gpuUuids }}',
      text: '-i {{ gpuUuids }}',
    };
    expect(fillTemplate(template, values)).toEqual({
      '{{ node }}': ['a-2', values.message, 1, null],
      all: ['x', 'y'],
      text: '-i x,y',
    });
  });

  it('finds unknown variables, unless they are escaped', () => {
    const template = ['{{ node }} {{ constructor }}', { a: '{{ .NodeName }}' }, '\\{{ .Id }}'];
    expect(unknownVariables(template)).toEqual(['constructor', '.NodeName']);
    expect(fillTemplate(template, values)[2]).toBe('{{ .Id }}');
  });
});
