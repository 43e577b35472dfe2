import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import type { HealthEvent } from '../../core/event.js';
import { MAX_CLEARS } from '../../core/faults/clears.js';
import { MAX_FAULTS } from '../../core/faults/fault-table.js';
import { dismiss, fold } from '../../core/faults/fold.js';
import { gravityOf } from '../../core/faults/variants.js';
import { emptyLedger, firstSeen, lastSeen, type Ledger } from '../../core/ledger.js';
import { nextStamp } from '../../core/stamp.js';
import { at, entities, fault, healthy, ledgerOf } from './support.js';

const on = (text: string) => ({ entitiesImpacted: entities(text) });
const stamped = (seconds: number) => ({ generatedTimestamp: at(seconds) });
const add = (ledger: Ledger, events: HealthEvent[]) => fold(ledger, events, ['GPU_UUID']);
const oneByOne = (events: HealthEvent[]) => events.reduce((sum, event) => add(sum, [event]), emptyLedger('n1'));
const times = <T>(length: number, make: (index: number) => T) => Array.from({ length }, (_, index) => make(index));

describe('a healthy event', () => {
  it.each([
    ['GPU:0 GPU:1', ['GPU:1'], 'stays'],
    ['GPU:0 GPU:1', ['GPU:1', 'GPU:0'], 'clears'],
    ['GPU:0 GPU:1', ['GPU:0 GPU:1 GPU:2'], 'clears'],
    ['GPU:0 GPU:1', [''], 'clears'],
    ['NIC:a Port:1', ['NIC:b Port:1', 'NIC:a Port:2'], 'stays'],
    ['NIC:a Port:1', ['NIC:a Port:1'], 'clears'],
    ['NIC:a Port:1', ['NIC:a'], 'clears'],
    ['PCI:x GPU_UUID:u GPC:3', ['PCI:x GPU_UUID:v'], 'clears'],
    ['PCI:x GPU_UUID:u', ['PCI:y GPU_UUID:u'], 'stays'],
    ['PCI:x GPU_UUID:u', ['GPU_UUID:u'], 'clears'],
    ['PCI:x GPU_UUID:u', ['GPU_UUID:v'], 'stays'],
    ['pci:x gpu_uuid:u', ['PCI:x Gpu_Uuid:v'], 'clears'],
    ['GPU:0', ['PCI:0'], 'stays'],
    ['GPU:1', ['GPU:10'], 'stays'],
    ['', ['GPU:0'], 'stays'],
    ['', [''], 'clears'],
  ])('on entities: a fault on %j, after %j, %s', (faulty, healthies, result) => {
    const events = [fault(on(faulty)), ...healthies.map((devices) => healthy(on(devices)))];
    for (const order of [events, events.toReversed()]) {
      expect(oneByOne(order).faults).toHaveLength(result === 'stays' ? 1 : 0);
    }
  });

  it.each([
    [['48', '79'], [], []],
    [['48', '79'], ['79'], ['48']],
    [['48'], ['79', '48'], []],
    [['48'], ['79'], ['48']],
    [[], ['79'], ['']],
  ])('on codes: of %j, one for %j leaves %j', (faulty, errorCode, left) => {
    const { faults } = ledgerOf(fault({ errorCode: faulty }), healthy({ errorCode }));
    expect(faults.map(({ event }) => event.errorCode.join())).toEqual(left);
  });

  it.each<Partial<HealthEvent>>([
    { agent: 'other' },
    { componentClass: 'NIC' },
    { checkName: 'Other' },
    { version: 2 },
    { processingStrategy: 'STORE_ONLY' },
    { processingStrategy: 'STORE_AND_ANALYSE' },
    stamped(-61),
    stamped(-60),
  ])('with %j clears nothing', (fields) => {
    expect(oneByOne([fault(), healthy(fields)]).faults).toHaveLength(1);
  });

  it('clears a fault that is a nanosecond older', () => {
    expect(oneByOne([fault(), healthy({ generatedTimestamp: nextStamp(at(-60)) })]).faults).toEqual([]);
  });

  it('for one of two GPUs is void once the fault is reported again', () => {
    const both = (seconds: number) => fault({ ...on('GPU:0 GPU:1'), ...stamped(seconds) });
    const well = (gpu: string, seconds: number) => healthy({ ...on(gpu), ...stamped(seconds) });
    expect(oneByOne([both(1), well('GPU:0', 2), both(3), well('GPU:1', 4)]).faults.map(firstSeen)).toEqual([at(3)]);
  });
});

describe('a repeat', () => {
  it('moves lastSeen and not firstSeen, and brings its action', () => {
    const later = fault({ ...on('pci:x GPU:0'), ...stamped(5), recommendedAction: 'RESTART_BM' });
    const { faults } = oneByOne([later, fault(on('GPU:0 PCI:x'))]);
    expect(faults.map((one) => [firstSeen(one), lastSeen(one), one.event])).toEqual([[at(-60), at(5), later]]);
  });

  it('of a dismissed fault revives it only if it is newer than the sighting that was meant', () => {
    const seen = ledgerOf(fault());
    const dismissed = dismiss(seen, seen.faults);
    expect(add(dismissed, [fault()]).faults).toEqual([]);
    const again = add(dismissed, [fault(stamped(1))]);
    expect(dismiss(again, seen.faults).faults.map(firstSeen)).toEqual([at(1)]);
  });
});

describe('delivery', () => {
  const anyEvent = fc
    .record({
      checkName: fc.constantFrom('A', 'A', 'A', 'B'),
      isHealthy: fc.boolean(),
      isFatal: fc.boolean(),
      recommendedAction: fc.constantFrom('NONE', 'RESTART_VM', 'RESTART_BM'),
      quarantineOverrides: fc.constantFrom(undefined, undefined, { force: true, skip: false }),
      errorCode: fc.subarray(['48', '79']),
      entitiesImpacted: fc.subarray(entities('GPU:0 GPU:1 gpu:1 PCI:x GPU_UUID:u GPU_UUID:v'), { maxLength: 3 }),
      generatedTimestamp: fc.nat(9).map(at),
    })
    .map(fault);

  it('in any order, any batches and with any repeats gives the same faults', () => {
    const deliveries = fc.array(anyEvent, { minLength: 1, maxLength: 24, size: 'max' }).chain((events) => {
      const shuffled = fc.subarray(events).chain((repeats) => {
        const all = [...events, ...repeats];
        return fc.shuffledSubarray(all, { minLength: all.length });
      });
      return fc.tuple(fc.constant(events), shuffled, fc.integer({ min: 1, max: 5 }));
    });
    const property = fc.property(deliveries, ([events, delivered, size]) => {
      const batches = times(delivered.length, (index) => delivered.slice(index * size, (index + 1) * size));
      const inOrder = events.toSorted((a, b) => a.generatedTimestamp.localeCompare(b.generatedTimestamp));
      expect(batches.reduce(add, emptyLedger('n1')).faults).toEqual(oneByOne(inOrder).faults);
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });

  it('leaves a fault as grave as its worst report since the last clear', () => {
    const ofOneFault = anyEvent.map((event) => ({ ...event, checkName: 'A', errorCode: [], entitiesImpacted: [] }));
    const property = fc.property(fc.array(ofOneFault, { maxLength: 12 }), (events) => {
      const stampsOf = (some: HealthEvent[]) => some.map((event) => event.generatedTimestamp).sort();
      const clearedAt = stampsOf(events.filter((event) => event.isHealthy)).at(-1) ?? '';
      const standing = events.filter((event) => !event.isHealthy && event.generatedTimestamp >= clearedAt);
      const worst = Math.max(...standing.map(gravityOf));
      const [all, gravest] = [standing, standing.filter((event) => gravityOf(event) === worst)].map(stampsOf);
      expect(
        oneByOne(events).faults.map((one) => [gravityOf(one.event), one.sightings, firstSeen(one), lastSeen(one)]),
      ).toEqual(standing.length > 0 ? [[worst, [...new Set(gravest)], all![0], all!.at(-1)]] : []);
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });

  it('of a clear long after many repeats never makes the fault look older than it is', () => {
    const repeats = times(100, (second) => fault(stamped(second)));
    const [left] = add(ledgerOf(...repeats), [healthy(stamped(50))]).faults;
    expect(firstSeen(left!) >= at(50)).toBe(true);
    expect(lastSeen(left!)).toBe(at(99));
  });
});

describe('the bounds', () => {
  const warnings = times(MAX_FAULTS, (gpu) => fault({ ...on(`GPU:${gpu}`), isFatal: false }));
  const full = ledgerOf(...warnings);
  const graded = (bits: number): Partial<HealthEvent> => ({
    recommendedAction: bits & 1 ? 'RESTART_VM' : 'NONE',
    isFatal: (bits & 2) > 0,
    quarantineOverrides: { force: (bits & 4) > 0, skip: false },
  });

  it('merge surplus faults into the gravest, which only a check-wide clear removes', () => {
    expect(full.faults.filter(({ overflow }) => overflow)).toEqual([]);
    const over = add(ledgerOf(...warnings.map((event) => ({ ...event, isFatal: true }))), [
      fault(on('GPU:a')),
      fault({ ...on('GPU:b'), ...stamped(-1), isFatal: false }),
    ]);
    const surplus = (ledger: Ledger) => ledger.faults.filter(({ overflow }) => overflow);
    expect(surplus(over)).toMatchObject([{ event: { isFatal: true, entitiesImpacted: [] } }]);
    expect(surplus(add(over, [healthy(on('GPU:a GPU:b')), healthy({ errorCode: ['79'] })]))).toHaveLength(1);
    expect(add(over, [healthy()]).faults).toEqual([]);
  });

  it('keep a forgotten clear from reviving its fault, and leave other checks alone', () => {
    const clears = times(MAX_CLEARS + 1, (gpu) => healthy({ ...on(`GPU:${gpu}`), ...stamped(gpu) }));
    const ledger = ledgerOf(...clears);
    expect(ledger.clears).toHaveLength(MAX_CLEARS);
    const late = [
      fault(on('GPU:0')),
      fault({ ...on('GPU:0'), ...stamped(1), message: 'new' }),
      fault({ checkName: 'B' }),
    ];
    expect(add(ledger, late).faults.map(firstSeen).sort()).toEqual([at(-60), at(1)]);
  });

  it.each<[string, HealthEvent[]]>([
    ['repeats', times(2000, (second) => fault(stamped(second)))],
    ['checks', times(3000, (index) => fault({ checkName: `C${index}` }))],
    ['healthy checks', times(3000, (index) => healthy({ checkName: `C${index}`, ...stamped(index) }))],
    ['long messages', times(200, (gpu) => fault({ ...on(`GPU:${gpu}`), message: 'x'.repeat(60_000) }))],
    ['gravities', times(8000, (index) => fault({ ...on(`GPU:${index >> 3}`), ...graded(index) }))],
    [
      'long messages of each gravity',
      times(400, (index) => fault({ checkName: `C${index >> 3}`, ...graded(index), message: 'x'.repeat(14_000) })),
    ],
  ])('hold under many %s', (_name, events) => {
    const ledger = ledgerOf(...events);
    expect(JSON.stringify(ledger).length).toBeLessThan(2_500_000);
    expect(Math.max(ledger.faults.length, ledger.clears.length, ledger.floors.length)).toBeLessThan(1100);
    expect(ledger.faults.every(({ sightings }) => sightings.length <= 16)).toBe(true);
  });
});
