import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { EventFilter } from '../../config/cel/event-filter.js';
import { parseConfig } from '../../config/load.js';
import { fault } from '../core/support.js';

const read = (yaml: string) => parseConfig(parse(yaml));
const one = (fields: string) => read(`patterns: [{ name: P, within: 1h, ${fields} }]`);

describe('patterns', () => {
  it('are off until they are configured', () => {
    expect(parseConfig({}).patterns).toEqual([]);
  });

  it('have defaults that follow from what they ask for', () => {
    expect(one('codes: 79, bursts: "3", per: [gpu, Code], recommendedAction: restart_bm').patterns).toMatchObject([
      {
        codes: ['79'],
        per: ['gpu', 'code'],
        measure: { kind: 'bursts', count: 3, gap: 180_000 },
        isFatal: true,
        recommendedAction: 'RESTART_BM',
        clearedBy: 'repair',
      },
    ]);
    expect(one('checks: A, count: 2').patterns).toMatchObject([
      { isFatal: false, clearedBy: 'quiet', quiet: 3_600_000 },
    ]);
  });

  it("come from packs, less those that are left out or have a version of one's own", () => {
    const { patterns, warnings } = read(`
      patternPacks: [NIC, { name: gpu, except: multipleremediations }]
      patterns: [{ name: RepeatedNICDegradation, checks: A, count: 9, within: 1h }]`);
    expect(patterns).toHaveLength(21);
    expect(patterns.filter(({ name }) => /Degradation|Multiple/.test(name))).toMatchObject([{ measure: { count: 9 } }]);
    expect(warnings).toEqual([]);
  });

  it.each([
    ['checks: A', 'patterns[0]: needs one of count, bursts, distinct, alone, repairs'],
    ['checks: A, count: 2, bursts: 2', 'has both count and bursts'],
    ['count: 2', 'needs checks, codes or when'],
    ['checks: A, count: 501', 'patterns[0].count: must be at most 500'],
    ['checks: A, bursts: 1', 'patterns[0].bursts: must be at least 2'],
    ['checks: A, bursts: { count: 3, gap: 30m }', 'cannot fit into within'],
    ['checks: A, bursts: { count: 2, gaps: 1m }', 'did you mean gap?'],
    ['checks: A, bursts: { count: 2, sticky: { codes: 79, gap: 1h } }', 'needs code under per'],
    ['checks: A, alone: true', 'needs codes'],
    ['checks: A, distinct: { count: 2, of: [] }', 'distinct.of: must not be empty'],
    ['checks: A, count: 2, bits: { REG0: [64] }', 'bits.REG0[0]: must be at most 63'],
    ['checks: A, count: 2, clearedBy: person, quiet: 1h', 'goes only with clearedBy: quiet'],
    ['checks: A, count: 2, recommendedAction: reboot', 'put that action in a ladder'],
    ['count: 2, when: "node.metadata.name == 1"', 'patterns[0].when'],
  ])('refuse %s', (fields, cause) => {
    expect(() => one(fields)).toThrow(cause);
  });

  it.each([
    ['patternPacks: [gpus]', 'patternPacks[0]: must be one of gpu, nic'],
    ['patternPacks: [{ name: gpu, except: [XID74Reg2Bit31Set] }]', 'did you mean XID74Reg2Bit13Set?'],
    ['patterns: [{ name: a b, checks: A, count: 2, within: 1h }]', 'is not a name'],
  ])('refuse %s', (yaml, cause) => {
    expect(() => read(yaml)).toThrow(cause);
  });

  it.each([
    ['when: "event.errorCode == 79"', /patterns\[0\]\.when: can never match/],
    ['when: event.isHealthy', /patterns\[0\]\.when: can never match/],
    ['checks: SyslogsXidError', /did you mean SysLogsXIDError\?/],
    ['codes: [Xid 79]', /did you mean 79\?/],
    ['codes: 79, per: [GPU_UID]', /did you mean GPU_UUID\?/],
    ['codes: 79, per: [errorCode]', /did you mean code\?/],
  ])('warn of %s', (fields, warning) => {
    expect(one(`${fields}, count: 2`).warnings.map(({ text }) => text)).toEqual([expect.stringMatching(warning)]);
  });

  it('warn if no rule set takes their faults', () => {
    const match = { all: [{ kind: 'HealthEvent', expression: "event.agent == 'gpu-health-monitor'" }] };
    const quarantine = { ruleSets: [{ name: 'gpu', match, cordon: { shouldCordon: true } }] };
    expect(parseConfig({ patternPacks: ['nic'], quarantine }).warnings).toMatchObject([
      { text: expect.stringContaining('patternPacks[0]: no rule set matches the faults of RepeatedNICDriverError') },
    ]);
  });

  it.each([
    "event.message == 'a'",
    "event['message'] == 'a'",
    "event\n  .message == 'a'",
    "[event].exists(one, one.message == 'a')",
    "event.isFatal && event.exists(key, key == 'message' && event[key] == 'a')",
  ])('never take the outcome of %j for one event as that for another', (expression) => {
    const filter = new EventFilter(expression);
    expect(['a', 'b', 'a'].map((message) => filter.takes(fault({ message })))).toEqual([true, false, true]);
  });
});
