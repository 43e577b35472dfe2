import { describe, expect, test } from 'vitest';
import { leftOver, restoreShownBy, stopsToMirror, type Mirror } from '../../../core/restore/counter.js';

const stops = { pauses: [], silences: [] };
const entry = (count: number, installation = 'ours', at = 2000) => ({ installation, count, at, stops });
const shown = (mirror: Mirror, counter: object) =>
  restoreShownBy(mirror, { id: 'a', count: 0, ...counter }, 'ours', 3000);

describe('a database has been restored', () => {
  test.for([
    ['if it is behind', { a: entry(8) }, { count: 7 }],
    ['if it is behind, though Temporal has moved too', { a: entry(8, 'elsewhere') }, { count: 7 }],
    ['if it is empty, or from before it had a counter', { b: entry(8) }, {}],
    ['if it is the one that was given up, however far it had got', { b: entry(1) }, { count: 900 }],
  ] as const)('%s', ([, mirror, counter]) => {
    expect(shown(mirror, counter)).toMatchObject({ noticedAt: 3000, lostUntil: 2000 });
  });

  test('and has lost all up to the latest entry of its installation', () => {
    const mirror = { a: entry(8, 'ours', 1500), b: entry(2, 'ours', 2500), c: entry(9, 'theirs', 2900) };
    expect(shown(mirror, { count: 7, raisedAt: 1000 })).toMatchObject({
      copiedAt: 1000,
      lostUntil: 2500,
      lost: ['a', 'b'],
    });
  });
});

test.for([
  ['a first install, or an upgrade from a release with no counter', {}, {}],
  ['a database that is in step', { a: entry(7) }, { count: 7 }],
  ['a crash between the counter and its mirror', { a: entry(7) }, { count: 8 }],
  ['the first install of a second Lazaret', { b: entry(8, 'theirs') }, {}],
  ['a reconciled database that no worker has mirrored yet', { b: entry(8) }, { replaces: ['b'] }],
] as const)('%s is no restore', ([, mirror, counter]) => {
  expect(shown(mirror, counter)).toBeUndefined();
});

test("a database that began as a copy of another Lazaret's leaves that one's entry alone", () => {
  const mirror = { b: entry(8, 'theirs'), c: entry(3) };
  expect(leftOver(mirror, { id: 'a', count: 0, replaces: ['b', 'c', 'd'] }, 'ours')).toEqual(['c']);
});

test('the most pauses and silences that can be set leave room in the ConfigMap for other Lazarets', () => {
  const long = 'x'.repeat(1000);
  const signed = { by: long, at: 0, reason: long, selector: long };
  const pauses = Array.from({ length: 500 }, () => ({ ...signed, name: long }));
  const silences = Array.from({ length: 500 }, () => ({ ...signed, id: 'id', agent: long, check: long, until: 9 }));
  expect(JSON.stringify(stopsToMirror(signed, { pauses, silences }, 0)).length).toBeLessThan(2 ** 19);
});
