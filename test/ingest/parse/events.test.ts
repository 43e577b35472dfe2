import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { toWire } from '../../../core/event.js';
import { BadEvents, LIMITS, parseEvent, parseEvents } from '../../../ingest/parse/events.js';

const least = { nodeName: 'gpu-1', agent: 'monitor', checkName: 'Xid' };
const line = JSON.stringify({ ...least, message: 'a "}\\' });
const parseWith = (fields: object) => parseEvent({ ...least, ...fields }, 0);

function refusalOf(body: string | Buffer): BadEvents {
  try {
    parseEvents(Buffer.from(body));
  } catch (error) {
    if (error instanceof BadEvents) return error;
    throw error;
  }
  throw new Error('The batch was accepted.');
}

describe('a batch', () => {
  it.each(['fault', 'healthy'])('reads examples/%s.json', (name) => {
    expect(parseEvents(readFileSync(`examples/${name}.json`))).toMatchObject([{ isHealthy: name === 'healthy' }]);
  });

  it.each<[string, string | Buffer]>([
    ['an array', `[${line},${line}]`],
    ['an envelope', `{"version":1,"events":[${line},${line}]}`],
    ['JSON Lines with a mark, CRLF and blank lines', `\ufeff${line}\r\n\r\n${line}\r\n`],
    ["jq's output", `${JSON.stringify(JSON.parse(line), null, 2)}\n`.repeat(2)],
    ['UTF-16', Buffer.from(`\ufeff[${line},${line}]`, 'utf16le')],
  ])('may be %s', (_form, body) => {
    const event = parseEvent(JSON.parse(line), 0);
    expect(parseEvents(Buffer.from(body))).toEqual([event, event]);
  });

  describe('that is too long to parse at once', () => {
    const lines = (last = line) => `${`${line},\n`.repeat(5000)}${last}`;

    it.each([
      `[${lines()}]`,
      `{"version":[1,2],"events" : [\n${lines()}], "a":"events","b":[1]}`,
      `{"Events":[${lines()}]}`,
    ])('reads as a short one does, in form %#', (body) => {
      expect(parseEvents(Buffer.from(body + line))).toEqual(Array(5002).fill(parseEvent(JSON.parse(line), 0)));
    });

    it.each([`[${' '.repeat(2_000_000)}]`, `{"events":[${'\n'.repeat(2_000_000)}]}`])(
      'may be empty, in form %#',
      (body) => {
        expect(parseEvents(Buffer.from(body))).toEqual([]);
      },
    );

    it.each([
      ['from line 5001', `[${lines('{"a":}')}]`],
      ['from line 5001', `[${lines('')}]`],
      ['from line 5001', `[${lines()}`],
      ['from line 5001', `[${lines()}}`],
      ['from line 5002', `{"events":[${lines()}]\n"a":1}`],
      ['events[5000].nodeName is required', `[${lines('{}')}]`],
      ['events[0] is larger than 64 KiB', `{"agent":"a","events":[${lines()}]}`],
      [
        'events[5000] is larger than 64 KiB, or is left unclosed on line 5001',
        `[${lines(`[${'0,'.repeat(70_000)}0]`)}]`,
      ],
    ])('is refused with: %s (%#)', (message, body) => {
      expect(refusalOf(body).message).toContain(message);
    });
  });

  it.each(['[]', '{"events":null}'])('may hold no events: %s', (body) => {
    expect(parseEvents(Buffer.from(body))).toEqual([]);
  });

  it('may be as long as the limit', () => {
    expect(parseEvents(Buffer.from(`${line}\n`.repeat(LIMITS.batchEvents)))).toHaveLength(LIMITS.batchEvents);
  });

  it.each<[string, string | Buffer, number]>([
    ['is empty', ' \n', 400],
    ['from line 3', `${line}\n\n{"a":}`, 400],
    ['from line 2', `${line}\n${line.slice(0, 20)}`, 400],
    ['expected { or [', 'nodeName=a', 400],
    ['events must be an array', '{"events":1}', 400],
    ['events[1] must be an object, not null', `[${line},null]`, 400],
    ['not valid UTF-8', Buffer.from('{"é":1}', 'latin1'), 400],
    ['nested deeper than 32', '['.repeat(1_000_000), 400],
    ['larger than 16 MiB', Buffer.alloc(LIMITS.batchBytes + 1), 413],
    ['more than 20000 events', `[${'{},'.repeat(LIMITS.batchEvents)}{}]`, 413],
    ['more than 2000000 values', `[${'0,'.repeat(LIMITS.batchValues)}0]`, 413],
    ['events[0] is larger than 64 KiB', JSON.stringify({ ...least, unknown: 'é'.repeat(33_000) }), 413],
  ])('is refused with: %s', (message, body, status) => {
    expect(refusalOf(body)).toMatchObject({ status, message: expect.stringContaining(message) });
  });
});

describe('an event', () => {
  it.each<[object, object]>([
    [
      { colour: 'red', errorCode: null },
      { version: 1, errorCode: [], processingStrategy: 'EXECUTE_REMEDIATION' },
    ],
    [
      { recommended_action: 'restart_bm', is_fatal: 'True' },
      { recommendedAction: 'RESTART_BM', isFatal: true },
    ],
    [
      { recommendedAction: 15, ProcessingStrategy: '2' },
      { recommendedAction: 'RESTART_VM', processingStrategy: 'STORE_ONLY' },
    ],
    [
      { isFatal: true, isHealthy: true },
      { isFatal: false, isHealthy: true },
    ],
    [
      { errorCode: 79, drain_overrides: { force: true } },
      { errorCode: ['79'], drainOverrides: { force: true, skip: false } },
    ],
    [
      { entities_impacted: [{ entity_type: 'GPU', entity_value: 0 }] },
      { entitiesImpacted: [{ entityType: 'GPU', entityValue: '0' }] },
    ],
    [
      { message: '\ud800 😀', metadata: { '$a.b': true } },
      { message: '\ufffd 😀', metadata: { '$a.b': 'true' } },
    ],
    [
      { componentClass: ' GPU ', message: ' a ' },
      { componentClass: 'GPU', message: ' a ' },
    ],
  ])('reads %j', (written, expected) => {
    expect(parseWith(written)).toMatchObject(expected);
  });

  it('keeps a metadata key called __proto__ as data', () => {
    const { metadata } = parseWith({ metadata: JSON.parse('{"__proto__":"a"}') });
    expect(Object.entries(metadata)).toEqual([['__proto__', 'a']]);
  });

  it.each([
    ['2026-01-02T03:04:05.123456789Z', '2026-01-02T03:04:05.123456789Z'],
    ['2026-01-01 00:30:00.5+05:45', '2025-12-31T18:45:00.500000000Z'],
    ['2016-12-31t23:59:60z', '2017-01-01T00:00:00.000000000Z'],
    [{ seconds: '60', nanos: 7 }, '1970-01-01T00:01:00.000000007Z'],
    ['0001-01-01T00:00:00Z', undefined],
    [{ seconds: -62135596800 }, undefined],
    ['1970-01-01T00:00:00Z', undefined],
    [{}, undefined],
  ])('reads the time %j', (generatedTimestamp, stamp) => {
    expect(parseWith({ generatedTimestamp }).generatedTimestamp).toBe(stamp);
  });

  it.each<[object, string]>([
    [{ nodeName: 'GPU 1' }, 'nodeName'],
    [{ node_name: 'gpu-2' }, 'nodeName'],
    [{ agent: 'lazaret' }, 'agent'],
    [{ checkName: ' ' }, 'checkName'],
    [{ isFatal: 'perhaps' }, 'isFatal'],
    [{ version: -1 }, 'version'],
    [{ recommendedAction: 'constructor' }, 'recommendedAction'],
    [{ recommendedAction: 'CUSTOM' }, 'customRecommendedAction'],
    [{ errorCode: ['1', {}] }, 'errorCode[1]'],
    [{ errorCode: Array(257).fill(1) }, 'errorCode'],
    [{ entitiesImpacted: [{ type: 'GPU' }] }, 'entitiesImpacted[0].entityType'],
    [{ metadata: { 'a\0': '' } }, 'metadata'],
    [{ generatedTimestamp: '2026-02-30T00:00:00Z' }, 'generatedTimestamp'],
    [{ generatedTimestamp: '2026-01-02T03:04:05' }, 'generatedTimestamp'],
    [{ generatedTimestamp: '9999-12-31T23:59:59-01:00' }, 'generatedTimestamp'],
    [{ generatedTimestamp: { $date: 1 } }, 'generatedTimestamp'],
    [{ generatedTimestamp: { seconds: 1.7e12 } }, 'generatedTimestamp.seconds'],
  ])('refuses %j', (fields, field) => {
    expect(refusalOf(JSON.stringify([least, { ...least, ...fields }]))).toMatchObject({
      status: 400,
      index: 1,
      field,
      message: expect.stringContaining(`events[1].${field} `),
    });
  });

  it('is either refused, or read as one that survives the wire', () => {
    const whole = parseWith({ generatedTimestamp: { seconds: 1 }, drainOverrides: {} });
    const property = fc.property(fc.constantFrom(...Object.keys(whole)), fc.jsonValue(), (field, value) => {
      let event;
      try {
        event = { ...whole, ...parseEvent({ ...whole, [field]: value }, 0) };
      } catch (error) {
        return void expect(error).toBeInstanceOf(BadEvents);
      }
      expect(parseEvents(Buffer.from(JSON.stringify(toWire(event))))).toEqual([event]);
    });
    fc.assert(property, { seed: 1, numRuns: 1000 });
  });
});

describe('a field that is not known', () => {
  it.each<[object, string]>([
    [{ isFatal: false, isFatel: true }, 'events[0].isFatel is not a field; did you mean isFatal?'],
    [{ is_ftaal: true }, 'did you mean isFatal?'],
    [{ fatal: true }, 'did you mean isFatal?'],
    [{ Healthy: true }, 'did you mean isHealthy?'],
    [{ errorCodes: ['79'] }, 'did you mean errorCode?'],
    [{ recomendedActon: 'RESTART_VM' }, 'did you mean recommendedAction?'],
    [{ drainOverrides: { forse: true } }, 'events[0].drainOverrides.forse is not a field; did you mean force?'],
    [{ entitiesImpacted: [{ entityType: 'GPU', entityVaule: '0' }] }, 'entitiesImpacted[0].entityVaule is not a field'],
  ])('is refused if it is a slip away from one: %j', (fields, message) => {
    expect(() => parseWith(fields)).toThrow(message);
  });

  it.each(['xid', 'pid', 'podName', 'event', 'session', 'severity', 'sentAs', 'receivedAt'])(
    'is dropped otherwise: %s',
    (name) => {
      expect(parseWith({ [name]: 'x' })).toEqual(parseWith({}));
    },
  );
});
