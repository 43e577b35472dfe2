import { describe, expect, it } from 'vitest';
import type { HealthEvent } from '../../../core/event.js';
import { emptyLedger } from '../../../core/ledger.js';
import { isDerived } from '../../../core/patterns/derived.js';
import { foldWithPatterns } from '../../../core/patterns/progress.js';
import { at, entities, fault, healthy, NOW } from '../support.js';
import { HOUR, matched, MINUTE, noise, oneByOne, PACKS, registers, xid } from './support.js';

const times = (count: number, apart: number, make: (seconds: number, index: number) => HealthEvent) =>
  Array.from({ length: count }, (_, index) => make(index * apart, index));
const xid74 = (seconds: number, register: number, bits: number[], link = 3, gpu = 0) =>
  xid(74, seconds, registers(register, bits, link), gpu);
const rebooted = (seconds: number) =>
  healthy({ agent: 'syslog-health-monitor', checkName: 'SysLogsXIDError', generatedTimestamp: at(seconds) });
const driver = (seconds: number, code = 'netdev_watchdog', about = 'NIC:mlx5_0', fields = {}) =>
  noise(seconds, about, { checkName: 'SysLogsNICDriverError', errorCode: [code], ...fields });
const degraded = (seconds: number, port = 1, fields = {}) =>
  noise(seconds, `NIC:mlx5_0 NICPort:${port}`, { checkName: 'InfiniBandDegradationCheck', ...fields });

interface Case {
  fires: HealthEvent[][];
  misses: HealthEvent[][];
}

/** Register 0's bit 0 is harmless, and often set beside the others. */
const alone = (register: number, ...bits: number[]): Case => ({
  fires: [
    ...bits.map((bit) => [xid74(0, register, [bit, 0])]),
    [xid74(0, register, bits), xid(45, 1), xid(154, 1), xid(79, 2, '', 1), xid(13, HOUR)],
    [xid(79, -HOUR), rebooted(-MINUTE), xid74(0, register, bits)],
  ],
  misses: [
    [xid74(0, register, [30])],
    [xid74(0, register + 1, bits)],
    [xid(79, -HOUR), xid74(0, register, bits), rebooted(MINUTE)],
    [xid74(0, register, bits), xid(79, 1)],
  ],
});
const repeated = (count: number, scope: 'GPU' | 'link', register: number, ...bits: number[]): Case => {
  const onManyLinks = times(count, HOUR, (seconds, index) => xid74(seconds, register, bits, index));
  return {
    fires: [
      ...bits.map((bit) => times(count, HOUR, (seconds) => xid74(seconds, register, [bit, 30]))),
      ...(scope === 'GPU' ? [onManyLinks] : []),
    ],
    misses: [
      times(count - 1, HOUR, (seconds) => xid74(seconds, register, bits)),
      times(count, HOUR, (seconds) => xid74(seconds, register, [30])),
      times(count, 25 * HOUR, (seconds) => xid74(seconds, register, bits)),
      times(count, HOUR, (seconds, index) => xid74(seconds, register, bits, 3, index)),
      ...(scope === 'link' ? [onManyLinks] : []),
    ],
  };
};

const CASES: Record<string, Case> = {
  RepeatedXIDErrorOnSameGPU: {
    fires: [
      times(5, 4 * MINUTE, (seconds) => xid(120, seconds)),
      times(5, 4 * MINUTE, (seconds) => xid(157, seconds)),
      times(5, 4 * HOUR, (seconds) => xid(79, seconds)),
      times(9, HOUR, (seconds, index) => (index % 2 ? rebooted(seconds) : xid(79, seconds))),
    ],
    misses: [
      times(4, HOUR, (seconds) => xid(120, seconds)),
      times(50, MINUTE, (seconds) => xid(120, seconds)),
      times(5, 7 * HOUR, (seconds) => xid(120, seconds)),
      times(20, HOUR, (seconds) => xid(119, seconds)),
      times(6, HOUR, (seconds, index) => xid(120, seconds, '', index % 2)),
      times(6, HOUR, (seconds, index) => xid(index % 2 ? 120 : 48, seconds)),
      times(6, HOUR, (seconds) => xid(43, seconds)),
      times(6, HOUR, (seconds) => xid(45, seconds, '', 0, { isFatal: true })),
    ],
  },
  RepeatedXID31OnSameGPU: {
    fires: [[xid(31, 0), xid(31, 4 * MINUTE)]],
    misses: [
      [xid(31, 0), xid(31, 2 * MINUTE)],
      [xid(31, 0), xid(31, 25 * HOUR)],
      [xid(31, 0), xid(31, 1, '', 1), xid(31, HOUR)],
      [xid(31, 0), xid(31, HOUR), xid(31, HOUR + 1, '', 1)],
    ],
  },
  RepeatedXID31OnDifferentGPU: {
    fires: [[xid(31, 0), xid(31, HOUR, '', 1)]],
    misses: [
      [xid(31, 0), xid(31, HOUR)],
      [xid(31, 0), xid(31, 25 * HOUR, '', 1)],
    ],
  },
  RepeatedXID13OnSameGPCAndTPC: {
    fires: [[xid(13, 0, 'GPC:1 TPC:2 SM:0'), xid(13, 1), xid(13, MINUTE, 'GPC:1 TPC:2 SM:1')]],
    misses: [
      times(2, 10, (seconds) => xid(13, seconds, 'GPC:1 TPC:2')),
      times(2, HOUR, (seconds, index) => xid(13, seconds, 'GPC:1 TPC:2', index)),
      times(2, HOUR, (seconds) => xid(13, seconds)),
      [0, HOUR].flatMap((start) => times(64, 0.001, (late, unit) => xid(13, start + late, `GPC:${unit} TPC:0`))),
    ],
  },
  RepeatedXID13OnDifferentGPCAndTPC: {
    fires: [[xid(13, 0, 'GPC:1 TPC:2'), xid(13, 1, 'GPC:1 TPC:3')]],
    misses: [
      [xid(13, 0, 'GPC:1 TPC:2 SM:0'), xid(13, 1, 'GPC:1 TPC:2 SM:1'), xid(13, 2)],
      [xid(13, 0, 'GPC:1 TPC:2'), xid(13, 1, 'GPC:1 TPC:3', 1)],
    ],
  },
  XIDErrorSoloNoBurst: {
    fires: [[xid(13, 0)], [xid(48, -HOUR), xid(31, 0), xid(45, 1)]],
    misses: [
      [xid(13, 0), xid(13, MINUTE)],
      [xid(13, 0), xid(31, 1)],
      [xid(48, -MINUTE), xid(31, 0)],
    ],
  },
  XID74Reg0SoloNVLinkError: alone(0, 1, 20),
  XID74Reg0ECCParityError: repeated(3, 'link', 0, 4, 5),
  RepeatedXID74Reg0HardwareIssue: repeated(2, 'GPU', 0, 8, 9, 12, 16, 17, 24, 28),
  XID74Reg0SignalIntegrityError: alone(0, 21, 22),
  XID74Reg0Bit27Or29Set: repeated(2, 'GPU', 0, 27, 29),
  RepeatedXID74Reg2HardwareIssue: repeated(2, 'link', 2, 0, 1, 2, 6),
  XID74Reg2Bit13Set: { fires: [[xid74(0, 2, [13, 3])]], misses: [[xid74(0, 2, [12, 14])], [xid74(0, 1, [13])]] },
  RepeatedXID74Reg2Bit16Or19Set: repeated(2, 'GPU', 2, 16, 19),
  RepeatedXID74Reg2Bit17Or18Set: repeated(2, 'GPU', 2, 17, 18),
  XID74Reg3UnexpectedError: alone(3, 16, 17),
  XID74Reg3Bit18Set: alone(3, 18),
  XID74Reg4HardwareIssue: repeated(2, 'link', 4, 18, 19, 21, 22, 24, 25, 27, 28),
  XID74Reg4ECCError: repeated(2, 'link', 4, 20, 23, 26, 29),
  RepeatedNICDriverError: {
    fires: [times(3, 20 * MINUTE, (seconds) => driver(seconds)), times(3, 1, (s) => driver(s, 'module_unplugged', ''))],
    misses: [
      times(3, 31 * MINUTE, (seconds) => driver(seconds)),
      [driver(0), driver(1), driver(2, 'module_unplugged')],
      times(3, 1, (seconds) => driver(seconds, 'access_reg_failed')),
      times(8, 1, (seconds, index) => driver(seconds, 'pci_power_insufficient', `PCI:0000:0${index}:00.0`)),
    ],
  },
  RepeatedNICDegradation: {
    fires: [times(3, 20 * MINUTE, (seconds, index) => degraded(seconds, 1, { errorCode: [`counter${index}`] }))],
    misses: [
      times(3, 31 * MINUTE, (seconds) => degraded(seconds)),
      [degraded(0), degraded(1), degraded(2, 2)],
      [degraded(0), degraded(1), degraded(2, 1, { isFatal: true })],
    ],
  },
};

describe('the shipped patterns', () => {
  it('are those that are tested here', () => {
    expect(PACKS.patterns.map(({ name }) => name)).toEqual(['MultipleRemediations', ...Object.keys(CASES)]);
  });

  it.each(Object.entries(CASES))('%s fires, and not for a near miss, whichever way the events come', (name, given) => {
    const results = (events: HealthEvent[]) =>
      [
        oneByOne(events, PACKS),
        oneByOne(events.toReversed(), PACKS),
        foldWithPatterns(emptyLedger('n1'), [...events, ...events], PACKS),
      ].map((ledger) => matched(ledger).includes(name));
    expect(given.fires.map(results)).toEqual(given.fires.map(() => [true, true, true]));
    expect(given.misses.map(results)).toEqual(given.misses.map(() => [false, false, false]));
  });

  it('MultipleRemediations counts the repairs of this machine for faults, and not the events that they were for', () => {
    const after = (changes: object[], event = fault()) => {
      const repair = { purpose: 'repair', state: 'succeeded', faultIds: ['a', 'b'], values: { nodeUid: 'uid' } };
      const orders = changes.map((change, day) => ({ ...repair, finishedAt: NOW - (day + 1) * 86_400_000, ...change }));
      return matched(oneByOne([event], PACKS, { ...emptyLedger('n1'), orders, machine: { uid: 'uid' } } as never));
    };
    const four = [{}, {}, {}, {}];
    expect(after([...four, {}])).toEqual(['MultipleRemediations']);
    expect(after([...four, {}], noise(0))).toEqual([]);
    const uncounted = [{ finishedAt: 1 }, { request: at(0) }, { state: 'refused' }, { values: { nodeUid: 'old' } }];
    expect(uncounted.map((fifth) => after([...four, fifth]))).toEqual([[], [], [], []]);
  });

  it('raise a fault that names its device and its evidence', () => {
    const [derived] = oneByOne([xid(31, 0), xid(31, HOUR)], PACKS).faults.filter(
      (one) => isDerived(one) && one.event.isFatal,
    );
    expect(derived?.event).toMatchObject({
      agent: 'lazaret-patterns',
      checkName: 'RepeatedXID31OnSameGPU',
      componentClass: 'GPU',
      errorCode: ['31'],
      entitiesImpacted: entities('GPU_UUID:GPU-0'),
      recommendedAction: 'RUN_DCGMEUD',
      generatedTimestamp: at(HOUR),
    });
    expect(derived?.event.message).toContain(
      'Evidence: 2 bursts within 24h, and none on another GPU, from 2026-01-02T10:00:00Z to 2026-01-02T11:00:00Z. ' +
        'The latest, at 2026-01-02T11:00:00Z from syslog-health-monitor: SysLogsXIDError Xid 31',
    );
  });

  it('know a GPU by its address if the event has no UUID', () => {
    const events = times(2, HOUR, (seconds) =>
      xid(31, seconds, '', 0, { entitiesImpacted: entities('pci:0000:01:00') }),
    );
    expect(matched(oneByOne(events, PACKS))).toContain('RepeatedXID31OnSameGPU');
  });

  it.each([
    ["a copy by NVSentinel's analyzer", { agent: 'health-events-analyzer' }, 3, false],
    ['an event that is only to be stored', { processingStrategy: 'STORE_ONLY' }, 3, false],
    ['an event that skips quarantine', { quarantineOverrides: { force: false, skip: true } }, 3, false],
    ['the same lines from a second monitor', { agent: 'lazaret-agent' }, 2, false],
    ["another sender's count", { metadata: { count: '9' } }, 0, false],
    ['a repeat that their connector has demoted', { processingStrategy: 'STORE_AND_ANALYSE' }, 1, true],
  ])('weigh %s rightly', (_what, fields, count, fires) => {
    const more = times(count, 1, (seconds) => driver(10 + seconds, undefined, undefined, fields));
    const events = [driver(0), driver(1, undefined, undefined, count === 0 ? fields : {}), ...more];
    expect(matched(oneByOne(events, PACKS)).length > 0).toBe(fires);
  });
});
