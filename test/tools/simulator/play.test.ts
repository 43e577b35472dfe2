import { readFileSync } from 'node:fs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { parseConfig } from '../../../config/load.js';
import type { Assumptions } from '../../../tools/simulator/assumptions.js';
import { play } from '../../../tools/simulator/play.js';
import { reportPage } from '../../../tools/simulator/report.js';
import { parseTrace } from '../../../tools/simulator/trace.js';

const MINUTE = 60_000;

/** A node, and the hours at which its fault starts and ends. */
type Fault = [node: string, start: number, end?: number, description?: string];

function simulate(faults: Fault[], settings: object = {}, assumed: Partial<Assumptions> = {}) {
  const records = faults.flatMap(([node_id, start, end, Desc = 'Xid']) => {
    const record = (event_type: string, hours: number) => ({
      node_id,
      event_type,
      event_time: hours / 24,
      fault_type: { Class: 'GPU', Desc },
    });
    return [record('fault_start', start), ...(end === undefined ? [] : [record('fault_end', end)])];
  });
  const defaults = {
    nodes: 20,
    cures: 0,
    repairTime: 30 * MINUTE,
    jobTime: 0,
    resetAfter: 60 * MINUTE,
    reviewAfter: 24 * 60 * MINUTE,
    labels: {},
    groups: {},
  };
  return play(parseTrace(Buffer.from(JSON.stringify(records))), parseConfig(settings), { ...defaults, ...assumed });
}

const together = (count: number, hours: number) =>
  Array.from({ length: count }, (_, index): Fault => [`n${index}`, 0, hours]);

describe('one node', () => {
  test('gets what the overrides make of its faults, and the ladders of its pool', async () => {
    const settings = {
      overrides: [{ name: 'fans', when: "event.checkName == 'Fan' && 'spot' in node.metadata.labels", isFatal: false }],
      remediation: { pools: [{ selector: 'spot', ladders: { RESTART_BM: ['replace'] } }] },
    };
    const faults: Fault[] = [
      ['n1', 0, 10, 'Fan'],
      ['n2', 0, 10],
    ];
    const { result } = await simulate(faults, settings, { labels: { spot: 'true' } });
    expect([result.cordons, result.repairsByAction]).toEqual([1, { replace: 1 }]);
    const { result: unlabelled } = await simulate(faults, settings);
    expect(unlabelled).toMatchObject({ cordons: 2, caveats: [expect.stringMatching(/^A pool selects no node/)] });
  });

  test('is out for as long as a fault that no repair ends, and needs a person once the ladder is used up', async () => {
    const { result } = await simulate([['n1', 0, 10]]);
    // Each of the two reboots takes half an hour, and so does the wait for a healthy event after it.
    expect(result.nodeHours).toEqual({ lost: 10, needingAttention: 8, faulty: 10, faultyInService: 0 });
    expect(result).toMatchObject({
      cordons: 1,
      repairsByAction: { reboot: 2 },
      holds: 0,
      trips: [],
      outOfServiceAtEnd: 0,
    });
  });

  test('stays out until a repair that has begun is over', async () => {
    const { result } = await simulate([['n1', 0, 0.1]]);
    expect(result).toMatchObject({ repairs: 1, nodeHours: { lost: 0.5, faulty: 0.1 } });
  });

  test('waits for its job, is cured, settles and is verified', async () => {
    const verify = {
      timeout: '1h',
      template: { apiVersion: 'example.com/v1', kind: 'Test' },
      success: [{ phase: 'Done' }],
    };
    const { result } = await simulate(
      [['n1', 0, 10]],
      { recovery: { settle: '1h', verify } },
      { cures: 100, jobTime: 120 * MINUTE },
    );
    expect(result).toMatchObject({ repairs: 1, nodeHours: { lost: 4, faulty: 2.5 } });
  });

  test('loses all its faults when it is replaced', async () => {
    const faults: Fault[] = [
      ['n1', 0, 10],
      ['n1', 0, 20, 'ECC'],
    ];
    const { result } = await simulate(faults, { remediation: { ladders: { RESTART_BM: ['replace'] } } });
    expect(result).toMatchObject({ repairsByAction: { replace: 1 }, nodeHours: { lost: 0.5, faulty: 0.5 } });
  });

  test('is still out at the end, a day after the last entry, if its fault never ends', async () => {
    const { result } = await simulate([['n1', 0]]);
    expect(result).toMatchObject({ days: 1, outOfServiceAtEnd: 1, nodeHours: { lost: 24 } });
  });

  test("stays in service for a rule's tolerance", async () => {
    const match = { all: [{ kind: 'HealthEvent', expression: 'event.isFatal' }] };
    const quarantine = { ruleSets: [{ name: 'lasting', match, for: '2h', cordon: { shouldCordon: true } }] };
    const { result } = await simulate(
      [
        ['n1', 0, 10],
        ['n2', 0, 1],
      ],
      { quarantine },
    );
    expect(result).toMatchObject({ cordons: 1, nodeHours: { lost: 8, faultyInService: 3 } });
  });
});

describe('limits', () => {
  test('a budget makes repairs take turns', async () => {
    const { result } = await simulate(
      together(3, 10),
      { budgets: [{ name: 'one', maxDisrupting: 1 }] },
      { cures: 100 },
    );
    expect(result).toMatchObject({ holds: 2, mostOutOfService: 3, nodeHours: { lost: 0.5 + 1 + 1.5 } });
    expect(result.holdsByLimit).toEqual([{ limit: 'budget one disrupting', holds: 2, nodeHours: 1.5 }]);
  });

  test('a budget per rack applies to each group', async () => {
    const budgets = [{ name: 'rack', topologyKey: 'rack', maxDisrupting: 1 }];
    const { result } = await simulate(together(4, 10), { budgets }, { cures: 100, groups: { rack: 2 } });
    expect(result.holdsByLimit).toEqual([{ limit: 'budget rack disrupting', holds: 2, nodeHours: 1 }]);
    expect(result.caveats).toEqual([]);
  });

  test('a trip keeps faulty nodes in service until the reset', async () => {
    const { result } = await simulate(together(3, 10), { breaker: { maxNodes: 2 } }, { resetAfter: 180 * MINUTE });
    expect(result).toMatchObject({ trips: [{ day: 0 }], nodeHours: { lost: 27, faultyInService: 3 } });
  });

  test('a repair waits for the maintenance window, in a trace that starts on a Monday', async () => {
    const maintenanceWindows = [{ days: ['Tue'], start: '06:00', end: '08:00' }];
    const { result } = await simulate([['n1', 0, 100]], { maintenanceWindows }, { cures: 100 });
    expect(result.nodeHours.lost).toBeGreaterThanOrEqual(30.5);
    expect(result.nodeHours.lost).toBeLessThanOrEqual(30.6);
    expect(result.holdsByLimit).toMatchObject([{ limit: 'maintenance window', holds: 1 }]);
  });
});

test('it says where the config does not fit the simulated fleet', async () => {
  const budgets = [
    { name: 'rack', topologyKey: 'rack', maxDisrupting: 1 },
    { name: 'pool', selector: 'pool=a', maxDisrupting: 1 },
  ];
  const { result } = await simulate([['n1', 0, 1]], { budgets, dryRun: true });
  expect(result.cordons).toBe(1);
  expect(result.caveats.join('\n')).toMatch(/--group rack=SIZE.*\n.*Budget pool selects no node.*\ndryRun/);
});

test('it calls no webhook, and leaves the real clock as it was', async () => {
  const fetching = vi.spyOn(globalThis, 'fetch').mockRejectedValue(new Error('a webhook was called'));
  onTestFinished(() => fetching.mockRestore());
  const { now } = Date;
  const webhook = { url: 'http://127.0.0.1:1/', secretEnv: 'PATH' };
  const settings = {
    drain: { notice: { period: '1h', webhook }, policies: [{ mode: 'Immediate' }] },
    remediation: {
      actions: { cycle: { provider: 'webhook', timeout: '1h', ...webhook } },
      ladders: { RESTART_BM: ['cycle'] },
    },
  };
  const { result } = await simulate([['n1', 0, 10]], settings, { cures: 100, jobTime: 600 * MINUTE });
  expect(result).toMatchObject({ repairsByAction: { cycle: 1 }, nodeHours: { lost: 1.5 } });
  expect(fetching).not.toHaveBeenCalled();
  expect(Date.now).toBe(now);
});

test('the report plots the nodes that are out, and keeps names as text', async () => {
  const budgets = [{ name: '<script>alert(1)</script>', maxDisrupting: 1 }];
  const { result, plot } = await simulate(
    [
      ['n1', 0, 24],
      ['n2', 0, 12],
    ],
    { budgets },
  );
  const at = (share: number) => plot.outOfService[Math.floor(share * plot.outOfService.length)];
  expect([0.1, 0.4, 0.6].map(at)).toEqual([2, 1, 0]);
  const page = reportPage(result, plot, '<img src=x>.json');
  expect(page).toContain('Held by budget &#60;script&#62;');
  expect(page).not.toMatch(/<script|<img|https?:|NaN/);
});

test('the report of a trace of many years writes no exponent', async () => {
  const { result, plot } = await simulate([['n1', 0, 1]]);
  expect(reportPage({ ...result, days: 4000 }, plot, 'trace.json')).toContain('The most in each 110 hours');
});

describe('a node that keeps failing', () => {
  const flapping = [0, 2, 4, 6].map((hour): Fault => ['n1', hour, hour + 1]);

  test('returns less often on probation', async () => {
    const { result } = await simulate(flapping, { recovery: { probation: { within: '24h', settle: '2h' } } });
    expect(result.report.totals).toMatchObject({ returnsToService: 2, nodeHoursLost: expect.closeTo(1 + 7) });
  });

  test('stays out as a repeat offender until its review', async () => {
    const settings = { recovery: { repeatOffender: { episodes: 2, within: '24h' } } };
    const { result } = await simulate(flapping, settings, { reviewAfter: 180 * MINUTE });
    expect(result.report.totals).toMatchObject({ returnsToService: 2, nodeHoursLost: expect.closeTo(1 + 8) });
  });
});

test("the report's totals agree with a count made from the trace alone", async () => {
  const trace = readFileSync('examples/trace.json');
  const [standing, since] = [new Map<string, Set<string>>(), new Map<string, number>()];
  const counted = { episodes: 0, nodeHoursLost: 0 };
  const records = JSON.parse(trace.toString()).toSorted((a, b) => a.event_time - b.event_time);
  for (const { node_id: node, event_type: type, event_time: day, fault_type: fault } of records) {
    const faults = standing.get(node) ?? new Set();
    standing.set(node, faults);
    if (type === 'fault_start' && faults.size === 0) since.set(node, day);
    if (type === 'fault_start') faults.add(fault.Class + fault.Desc);
    else if (faults.delete(fault.Class + fault.Desc) && faults.size === 0) {
      counted.episodes++;
      counted.nodeHoursLost += (day - since.get(node)!) * 24;
    }
  }

  const unlimited = parseConfig({ remediation: { enabled: false }, budgets: [], breaker: { enabled: false } });
  const assumed = { nodes: 100, cures: 0, repairTime: 0, jobTime: 0, resetAfter: 0, reviewAfter: 0 };
  const { totals } = (await play(parseTrace(trace), unlimited, { ...assumed, labels: {}, groups: {} })).result.report;
  expect(counted.episodes).toBeGreaterThan(15);
  expect(totals.episodes).toBe(counted.episodes);
  expect(totals.nodeHoursLost).toBeCloseTo(counted.nodeHoursLost, 1);
  expect(totals.gpuHoursLost).toBeCloseTo(8 * counted.nodeHoursLost, 0);
});
