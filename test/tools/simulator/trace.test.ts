import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { DAY_MS, noteOnEnds, parseTrace, TRACE_LIMITS } from '../../../tools/simulator/trace.js';

const GPU = { Level: 'Hardware Failure', Class: 'GPU', Desc: 'Lost' };
const start = (day: unknown, fields = {}) => ({
  node_id: 'n1',
  event_time: day,
  event_type: 'fault_start',
  fault_type: GPU,
  ...fields,
});
const end = (day: number, fields = {}) => start(day, { event_type: 'fault_end', ...fields });
const parseText = (text: string) => parseTrace(Buffer.from(text));
const parse = (...records: unknown[]) => parseText(JSON.stringify(records));
const outline = (...records: unknown[]) =>
  parse(...records).entries.map(({ starts, at }) => `${starts ? 'start' : 'end'} ${at / DAY_MS}`);

describe('a trace', () => {
  test('the example has its faults, all closed', () => {
    const { faults, entries, nodes } = parseTrace(readFileSync('examples/trace.json'));
    expect(faults).toBe(23);
    expect(nodes.length).toBeGreaterThan(8);
    expect(new Map(entries.map(({ node, starts }) => [node, starts]))).toEqual(
      new Map(nodes.map((node) => [node, false])),
    );
  });

  test('is sorted, and counts time from its first fault', () => {
    expect(outline(end(5), start(3.5), end(7), start(7))).toEqual(['start 0', 'end 1.5', 'start 3.5', 'end 3.5']);
  });

  test('overlapping faults of one kind end with the last, and an end with no start is dropped', () => {
    expect(outline(end(0), start(1), start(2), end(3), end(4))).toEqual(['start 0', 'start 1', 'end 3']);
  });

  test('ends with no start are counted and shown, but not those of overlapping faults', () => {
    const trace = parse(start(1), start(2), end(3), end(4), end(5), end(0), end(6, { node_id: 'n2' }));
    expect(trace.unmatchedEnds).toEqual([5, 6, 7]);
    expect(noteOnEnds(trace)).toEqual([expect.stringMatching(/^Left out 3 fault_end records .* number 5, 6, 7\.$/)]);
    expect(noteOnEnds(parse(start(1), end(2)))).toEqual([]);
  });

  test('the order of the records does not matter to a node', () => {
    const records = [start(1), end(1), start(2), end(3), start(3), end(6)];
    const shuffled = fc.shuffledSubarray(records, { minLength: records.length });
    fc.assert(
      fc.property(shuffled, (other) => void expect(parse(...other)).toEqual(parse(...records))),
      { seed: 1 },
    );
  });

  const plain = JSON.stringify([start(1), end(2)], null, 1);
  test.each<[string, string | Buffer]>([
    ['a byte-order mark and CRLF', `\ufeff${plain.replaceAll('\n', '\r\n')}\r\n`],
    ['UTF-16', Buffer.from(`\ufeff${plain}`, 'utf16le')],
    ['JSON Lines', `${JSON.stringify(start(1))}\r\n\r\n${JSON.stringify(end(2))}\r\n`],
    ['other letter case', plain.replace(/"(node_id|Class|n1|fault_end)"/g, (word) => word.toUpperCase())],
    ['an end typed differently', JSON.stringify([start(1), end(2, { fault_type: { ...GPU, Class: 'gpu.\0' } })])],
    ['quoted numbers, padding and extra keys', JSON.stringify([start(' 1.0', { node_id: ' n1 ', rack: 4 }), end(2)])],
  ])('reads the same with %s', (_name, content) => {
    expect(parseTrace(Buffer.from(content))).toEqual(parseText(plain));
  });

  test.each([
    ['', 'is empty'],
    ['\n// faults\n[]', 'but line 2 is "// faults"'],
    ['[]', 'has no fault_start record'],
    ['node_id,event_time\nn1,1', 'must be a JSON array of records'],
    ['[\n{"a": 1}\n{"a": 2}]', 'is not valid JSON on line 3'],
    ['\n\n[\n{"a": 1}\n{"a": 2}]', 'is not valid JSON on line 5'],
    ['\r\n{"a": 1}\r\n\r\n{"a": }', 'is not valid JSON on line 4'],
    ['{"a": 1', 'is not valid JSON on line 1'],
    ['[\n{"a": 1},\n{"a":', 'is not valid JSON on line 3'],
    ['{"a": 1}\n{"a": }', 'is not valid JSON on line 2'],
    ['['.repeat(100_000) + ']'.repeat(100_000), 'record 1 must be an object with node_id'],
    [`[${'0,'.repeat(TRACE_LIMITS.records)}0]`, 'has more than 200000 records'],
  ])('refuses malformed text %#', (text, message) => {
    expect(() => parseText(text)).toThrow(message);
  });

  test.each([
    [start('2026-01-01'), 'record 2: event_time must be a number of days from 0 to 36500, but is "2026-01-01"'],
    [start(1_767_225_600), 'event_time must be a number of days from 0 to 36500, but is 1767225600'],
    [start('1,5'), 'but is "1,5"'],
    [start(null), 'but is null'],
    [start(1, { node_id: 'rack_1/n1' }), 'node_id must be a Kubernetes node name'],
    [start(1, { event_type: 'start' }), 'event_type must be fault_start or fault_end, but is "start"'],
    [start(1, { fault_type: 'GPU' }), 'fault_type must be an object with Level, Class and Desc, but is "GPU"'],
    [start(1, { fault_type: { Class: 'GPU' } }), 'fault_type.Desc must be text of 1 to 200 characters, but is missing'],
    [start(1, { fault_type: { ...GPU, Class: ' ' } }), 'fault_type.Class must be text of 1 to 200 characters'],
  ])('names the record and field that is wrong %#', (record, message) => {
    expect(() => parse(start(0), record)).toThrow(message);
  });
});
