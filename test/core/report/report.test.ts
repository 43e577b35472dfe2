import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { rowsAsCsv } from '../../../core/report/csv.js';
import { reportPage } from '../../../core/report/page.js';
import type { EpisodeRecord } from '../../../core/report/record.js';
import type { ReportTerms } from '../../../core/report/report.js';
import { caveatsOf, tablesOf } from '../../../core/report/tables.js';
import { hour, outage, reportOf } from './support.js';

describe('the totals', () => {
  it('count the hours within the period, and each episode in the period in which it began', () => {
    const records = [outage('before', -30, -20), outage('into', -5, 5), outage('within', 10, 30), outage('open', 90)];
    const { totals, rows } = reportOf([...records, outage('past', 95, 120), outage('after', 100, 110)]);
    expect(totals).toMatchObject({
      ...{ episodes: 3, repairs: 3, carriedOver: 1, open: 2, returnsToService: 2 },
      ...{ nodeHoursLost: 40, gpuHoursLost: 320, nodes: 10, availability: 0.96, nodeHoursBetweenFailures: 320 },
      timeToCordon: { count: 3, medianSeconds: 2 },
      timeToRepair: { count: 2, medianSeconds: 36_000, p90Seconds: 72_000, meanSeconds: 54_000 },
    });
    expect(rows.map(({ name }) => name)).toEqual(['within', 'open', 'past', 'into']);
  });

  it('count planned work and false alarms as lost time, and as no failure', () => {
    const planned = outage('a', 0, 4, { kind: 'planned', faults: [] });
    const report = reportOf([planned, outage('b', 0, 6, { kind: 'false-alarm', actions: [] })]);
    expect(report.totals).toMatchObject({ nodeHoursLost: 10, plannedNodeHours: 4, failures: 0, timeToRepair: null });
    expect(report.worstNodes).toEqual([]);
  });

  it('follow a fleet that grows, and take no credit for the time before it was counted', () => {
    const sizes = [
      { at: hour(50), nodes: 10, gpus: 40 },
      { at: hour(90), nodes: 60, gpus: 240 },
    ];
    const report = reportOf([outage('a', 40, 60)], {}, sizes);
    expect(report.totals).toMatchObject({ nodes: 20, nodeHoursLost: 20, availability: 0.99, gpuAvailability: 0.98 });
    expect(caveatsOf(report)).toEqual([expect.stringContaining('first counted at 2026-03-04T02:00:00Z')]);
    expect(reportOf([], {}, []).totals).toMatchObject({ nodes: null, availability: null, episodes: 0 });
  });

  it('count a failure within a day of the return of the same machine', () => {
    const again = [outage('a', -9, -8), outage('a', 10, 11), outage('a', 36, 37)];
    const replaced = [outage('b', 0, 1, { outcome: 'node-gone' }), outage('b', 2, 3, { machine: { uid: 'new' } })];
    expect(reportOf([...again, ...replaced]).totals.quickRelapses).toBe(1);
  });

  it('are the sum of the rows, of the plot, and of any two periods that make up theirs', () => {
    const outages = fc.record({
      node: fc.constantFrom('a', 'b', 'c'),
      from: fc.integer({ min: -20, max: 120 }),
      length: fc.option(fc.nat(60), { nil: undefined }),
      actions: fc.subarray(['reset', 'reboot', 'replace']),
    });
    const groupings = fc.constantFrom('node', 'fault', 'action', 'rack');
    const property = fc.property(fc.array(outages), groupings, fc.integer({ min: 1, max: 99 }), (told, by, cut) => {
      const records = told.map(({ node, from, length, actions }) =>
        outage(node, from, length === undefined ? undefined : from + actions.length + length, { actions }),
      );
      const { totals, rows, outOfService } = reportOf(records, { by });
      const halves = [{ until: hour(cut) }, { since: hour(cut) }].map((half) => reportOf(records, half).totals);
      for (const parts of [rows, halves])
        for (const name of ['episodes', 'failures', 'repairs', 'nodeHoursLost', 'gpuHoursLost'] as const)
          expect(parts.reduce((sum, part) => sum + part[name], 0)).toBe(totals[name]);
      const { unplanned } = outOfService;
      expect((100 * unplanned.reduce((a, b) => a + b)) / unplanned.length).toBeCloseTo(totals.nodeHoursLost, 2);
    });
    fc.assert(property, { seed: 21, numRuns: 60 });
  });
});

it('puts the nodes that fail most often first, and groups by a label that some lack', () => {
  const flaps = [0, 10, 20].map((from) => outage('flapper', from, from + 1, { labels: { rack: 'r1' } }));
  const { worstNodes, rows } = reportOf([outage('slow', 0, 50), ...flaps], { by: 'rack' });
  expect(worstNodes).toMatchObject([{ name: 'flapper', failures: 3, fault: 'Xid 79' }, { name: 'slow' }]);
  expect(rows).toMatchObject([{ name: '(none)' }, { name: 'r1', nodeHoursLost: 3 }]);
  expect(caveatsOf(reportOf(flaps, { by: 'constructor' }))).toEqual([
    expect.stringContaining('No record has the label'),
  ]);
});

describe('a cure', () => {
  function verdicts(records: EpisodeRecord[], terms: Partial<ReportTerms> = {}) {
    return reportOf(records, { until: hour(10), ...terms })
      .cures.flatMap((cure) =>
        (['stayed', 'returned', 'cured', 'tooEarly'] as const).flatMap((name) =>
          cure[name] ? `${cure.action} ${name}` : [],
        ),
      )
      .sort();
  }
  const on = (gpu?: string, code = '79') => ({ fault: { gpu, code } });

  it('is the last repair, once the fault has stayed away long enough', () => {
    const climbed = outage('a', 0, 5, { actions: ['reset', 'reboot'] });
    expect(verdicts([climbed])).toEqual(['reboot cured', 'reset stayed']);
    expect(verdicts([climbed], { now: hour(52) })).toEqual(['reboot tooEarly', 'reset stayed']);
    expect(verdicts([outage('a', 0)])).toEqual(['reboot tooEarly']);
  });

  it.each([
    ['on the same GPU', outage('a', 53, 54, on('GPU-1')), 'returned'],
    ['on that GPU in another machine', outage('b', 20, 21, on('GPU-1')), 'returned'],
    ['with no GPU named', outage('a', 20, 21, on()), 'returned'],
    ['too late', outage('a', 54, 55, on('GPU-1')), 'cured'],
    ['on another GPU', outage('a', 20, 21, on('GPU-2')), 'cured'],
    ['with another code', outage('a', 20, 21, on('GPU-1', '48')), 'cured'],
    ['on a new machine of that name', outage('a', 20, 21, { machine: { uid: 'new' } }), 'cured'],
  ])('with a later fault %s', (_what, later, verdict) => {
    expect(verdicts([outage('a', 0, 5, on('GPU-1')), later])).toEqual([`reboot ${verdict}`]);
  });

  it('is not a repair that failed, or after which a person had to come', () => {
    expect(verdicts([outage('a', 0, 5, { fault: { leftToPersonAt: hour(1) } })])).toEqual([
      '(by hand) cured',
      'reboot stayed',
    ]);
    const attempts = [{ action: 'reboot', faults: ['f'], startedAt: hour(0), result: 'failed' as const }];
    expect(verdicts([outage('a', 0, 5, { attempts })])).toEqual(['(by itself) cured', 'reboot stayed']);
  });

  it('is judged too where a person dismissed the fault', () => {
    const dismissed = outage('a', 0, 1, { actions: [], kind: 'false-alarm' });
    expect(verdicts([dismissed, outage('a', 20, 21)])).toEqual(['(dismissed) returned']);
  });
});

describe("a sender's text", () => {
  const named = (check: string) =>
    reportOf([outage('a', 0, 2, { fault: { check, code: undefined } })], { by: 'fault' });

  it.each([
    ['=1+1', "'=1+1"],
    ['\t@SUM(A1)', "' @SUM(A1)"],
    ['-2+3', "'-2+3"],
    ['007', "'007"],
    ['3-4', "'3-4"],
    ['1e5', "'1e5"],
    ['a;=1+1', `"a;'=1+1"`],
    ['say "a",\nb', '"say ""a"", b"'],
    ['gpu-1', 'gpu-1'],
  ])('%j stays text in a spreadsheet', (check, cell) => {
    expect(rowsAsCsv(named(check))).toBe(
      `fault,episodes,failures,repairs,nodeHoursLost,gpuHoursLost\r\n${cell},1,1,1,2,16\r\n`,
    );
  });

  it('stays text in the page', () => {
    const page = reportPage(named('<script>alert(1)</script>'), 20);
    expect(page).toContain('&#60;script&#62;');
    expect(page).not.toMatch(/<script|https?:/);
  });
});

it.each([1 / 3600, 1, 100, 8760])('draws an empty period of %d hours', (hours) => {
  expect(reportPage(reportOf([], { until: hour(hours) }, []), 20)).not.toMatch(/NaN|Infinity|undefined/);
});

it('says when a table is cut short', () => {
  const [byNode] = tablesOf(reportOf(['a', 'b', 'c'].map((node) => outage(node, 0, 1))), 2);
  expect([byNode!.rows.length, byNode!.note]).toEqual([2, 'The first 2 of 3 rows.']);
});
