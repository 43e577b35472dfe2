import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import type { HealthEvent } from '../../../core/event.js';
import { emptyLedger, type Ledger } from '../../../core/ledger.js';
import { foldWithPatterns } from '../../../core/patterns/progress.js';
import { MAX_WEIGHT, weightOf } from '../../../core/patterns/series.js';
import type { Policy } from '../../../core/policy.js';
import { at, healthy, policyOf } from '../support.js';
import { HOUR, matched, MINUTE, noise, noisy, oneByOne, PACKS, registers, xid } from './support.js';

const RUNS = { seed: 21, numRuns: 150 };

const quiet = { clearedBy: 'quiet', quiet: '20m' };
const KINDS = {
  count: { count: 3 },
  bursts: { bursts: 3, per: ['DISK', 'code'] },
  sticky: { bursts: { count: 2, sticky: { codes: 'a', gap: '30m' } }, per: ['DISK', 'code'] },
  distinct: { distinct: { count: 3, of: 'SECTOR' } },
  confined: { count: 2, confinedTo: 'SECTOR' },
  alone: { codes: ['a', 'b'], alone: true, per: ['DISK', 'code'] },
  aloneOrRepeated: { codes: 'a', alone: { except: ['a', 'c'] } },
};
const EVERY_KIND = policyOf({
  patterns: Object.entries(KINDS).flatMap(([name, kind]) =>
    [{ clearedBy: 'person' }, quiet].map((ending, index) => {
      return { name: name + index, checks: 'Noise', per: 'DISK', within: '30m', ...kind, ...ending };
    }),
  ),
});

const seconds = fc.tuple(fc.nat(24), fc.constantFrom(0, 0, 1, 14, 16, 170)).map(([step, more]) => step * 200 + more);
const event = fc
  .record({
    seconds,
    disk: fc.constantFrom('a', 'a', 'b'),
    sector: fc.constantFrom(0, 0, 1, 2),
    code: fc.constantFrom('a', 'a', 'b', 'c', 'healthy'),
  })
  .map(({ seconds, disk, sector, code }) =>
    code === 'healthy'
      ? healthy({ checkName: 'Noise', generatedTimestamp: at(seconds) })
      : noise(seconds, `DISK:${disk} SECTOR:${sector}`, { errorCode: [code] }),
  );

/** The events, and the same ones shuffled, with repeats, in batches. */
const deliveries = fc.array(event, { minLength: 4, maxLength: 16 }).chain((events) =>
  fc.record({
    events: fc.constant(events),
    shuffled: fc.subarray(events).chain((repeats) => {
      const all = [...events, ...repeats];
      return fc.shuffledSubarray(all, { minLength: all.length });
    }),
    size: fc.integer({ min: 1, max: 4 }),
  }),
);

function inBatches(events: HealthEvent[], size: number, policy: Policy, from = emptyLedger('n1')): Ledger {
  let ledger = from;
  for (let start = 0; start < events.length; start += size)
    ledger = foldWithPatterns(ledger, events.slice(start, start + size), policy);
  return ledger;
}

describe('patterns', () => {
  it('give the same faults and evidence in any order, in any batches, and with repeats', () => {
    const seen = new Set<string>();
    fc.assert(
      fc.property(deliveries, ({ events, shuffled, size }) => {
        const expected = foldWithPatterns(emptyLedger('n1'), events, EVERY_KIND);
        const { faults, evidence } = inBatches(shuffled, size, EVERY_KIND);
        expect({ faults, evidence }).toEqual({ faults: expected.faults, evidence: expected.evidence });
        for (const name of matched(expected)) seen.add(name);
      }),
      RUNS,
    );
    expect([...seen].sort()).toEqual(EVERY_KIND.patterns.map(({ name }) => name).sort());
  });

  it('count events and bursts as a search through all the events does', () => {
    const [counting, bursting] = [noisy({ count: 4, within: '10m' }), noisy({ bursts: 3, within: '20m' })];
    fc.assert(
      fc.property(fc.uniqueArray(seconds, { maxLength: 14 }), (times) => {
        const before = (end: number, span: number) =>
          times.filter((time) => time <= end && time >= end - span).sort((a, b) => a - b);
        const bursts = (some: number[]) => some.filter((time, index) => !(time - some[index - 1]! <= 180)).length;
        const fires = (policy: Policy) =>
          matched(
            oneByOne(
              times.map((time) => noise(time)),
              policy,
            ),
          ).length === 1;
        expect(fires(counting)).toBe(times.some((end) => before(end, 600).length >= 4));
        expect(fires(bursting)).toBe(times.some((end) => bursts(before(end, 1200)) >= 3));
      }),
      RUNS,
    );
  });

  it('keep a match whose evidence has been forgotten, and raise none because something was', () => {
    const later = (code: number, gpu: number) =>
      Array.from({ length: 100 }, (_, index) => xid(code, (2 + 2 * index) * HOUR, '', gpu));
    const solo = xid(74, 0, registers(3, [18]));
    expect(matched(oneByOne([solo, ...later(48, 0)], PACKS))).toContain('XID74Reg3Bit18Set');
    for (const gpu of [0, 1])
      expect(matched(oneByOne([xid(79, -1), solo, ...later(48, gpu), solo], PACKS))).not.toContain('XID74Reg3Bit18Set');
  });

  it('forget evidence that can no longer matter', () => {
    const { evidence } = oneByOne([noise(0, 'DISK:a'), noise(50 * HOUR, 'DISK:b')], noisy());
    expect(evidence?.map(({ entities }) => entities[0]?.entityValue)).toEqual(['b']);
  });

  it('have no more state after a flood of 400,000 events than after its first 4,000', () => {
    const kinds = [xid(13, 0, 'GPC:1 TPC:2'), xid(74, 0, registers(0, [4, 8])), xid(119, 0), xid(31, 0, '', 1)];
    const flood = (from: number, length: number) =>
      Array.from({ length }, (_, index) => ({
        ...kinds[index % kinds.length]!,
        // They raise no fault of their own, which leaves the time to the patterns.
        processingStrategy: 'STORE_AND_ANALYSE' as const,
        generatedTimestamp: at(Math.floor((from + index) / 120)).replace(
          /\.\d+/,
          `.${String(100 + ((from + index) % 120))}000000`,
        ),
      }));
    const early = foldWithPatterns(emptyLedger('n1'), flood(0, 4000), PACKS);
    let late = early;
    for (let from = 4000; from < 400_000; from += 4000) late = foldWithPatterns(late, flood(from, 4000), PACKS);
    expect(matched(late)).toEqual(matched(early));
    expect(matched(late)).toContain('XID74Reg0ECCParityError');
    expect(JSON.stringify(late).length).toBeLessThanOrEqual(JSON.stringify(early).length);
  });

  it('stay within their bounds if every event names another device, and keep the evidence of other patterns', () => {
    const strangers = Array.from({ length: 3000 }, (_, index) =>
      xid(74, 1 + index / 1000, registers(index % 5, [4, 8, 16, 17, 18, 20, 27], index), index % 100),
    );
    const ledger = inBatches([xid(31, 0, '', 200), ...strangers], 500, PACKS);
    expect(weightOf(ledger.evidence!)).toBeLessThanOrEqual(MAX_WEIGHT);
    expect(JSON.stringify(ledger.evidence).length).toBeLessThan(300_000);
    const events = [{ ...xid(31, 5 * MINUTE, '', 200), quarantineOverrides: undefined }];
    expect(matched(oneByOne(events, PACKS, { ...ledger, faults: [] }))).toContain('RepeatedXID31OnSameGPU');
  });
});
