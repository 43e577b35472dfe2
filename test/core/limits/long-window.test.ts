import { describe, expect, it } from 'vitest';
import { parseConfig } from '../../../config/load.js';
import { justLeft } from '../../../core/limits/window.js';
import { NOW } from '../support.js';
import { Desk, names } from './desk.js';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;

/** Flags the nodes one at a time, and returns those that were quarantined. */
function trickle(desk: Desk, nodes: string[], pause: number) {
  return nodes.filter((node) => {
    desk.now += pause;
    return desk.ask('quarantine', node).length > 0;
  });
}

describe("the breaker's long window", () => {
  it.each([
    [100, 20],
    [101, 21],
    [33, 10],
  ])('stops a third of %i nodes, flagged over an hour, after %i', (size, allowed) => {
    const desk = new Desk({ breaker: {} }, size);
    const third = names(Math.floor(size / 3));
    expect(trickle(desk, third, HOUR / third.length)).toEqual(names(allowed));
    expect(desk.state.trip?.reason).toBe(`n${allowed} is faulty too, after ${allowed} nodes in 6h`);
    expect(desk.ask('disrupt', 'n0')).toEqual([]);
  });

  it('counts nodes that have been released, each once, and forgets them after six hours', () => {
    const desk = new Desk({ breaker: {} }, 30);
    for (const node of [...names(10), ...names(10)]) {
      expect(trickle(desk, [node], 10 * MINUTE)).toEqual([node]);
      desk.finish(node);
    }
    expect(desk.state.usage).toEqual([
      { name: 'breaker', group: 'selected nodes', bound: 'window', used: 1, allowed: 15 },
      { name: 'breaker', group: 'selected nodes', bound: 'long-window', used: 10, allowed: 10 },
    ]);
    desk.now += 6 * HOUR - 90 * MINUTE;
    expect(desk.ask('quarantine', 'n10', 'n11')).toEqual(['n10']);
  });

  it('still makes a node that it holds pass the short window', () => {
    const desk = new Desk({ breaker: { maxNodes: 1, longWindow: {} } }, 30);
    trickle(desk, ['n0', 'n1'], HOUR);
    desk.finish('n0');
    expect(desk.ask('quarantine', 'n0')).toEqual([]);
    expect(desk.state.trip?.reason).toBe('n0 is faulty too, after 1 node in 5m');
  });

  it('starts anew after a reset, with room kept for those that have waited', () => {
    const desk = new Desk({ breaker: {} }, 40);
    trickle(desk, names(25), 2 * MINUTE);
    desk.command('reset');
    expect(desk.state.permits.filter(({ calledAt }) => calledAt).map(({ node }) => node)).toEqual(names(10, 10));
    expect(desk.ask('quarantine', ...names(15, 10))).toEqual(names(10, 10));
    expect(desk.state.trip?.reason).toBe('n20 is faulty too, after 10 nodes in 6h');
  });

  it('counts the entries that version 1 stored', () => {
    const desk = new Desk({ breaker: {} }, 30);
    desk.state = { permits: [], usage: [], window: names(10).map((node) => ({ node, selected: true, at: NOW })) };
    expect(trickle(desk, ['n10'], HOUR)).toEqual([]);
  });

  it.each<[object, Record<string, string>, number]>([
    [{ percentage: 50 }, {}, 33],
    [{ maxNodes: 40 }, {}, 33],
    [{ duration: '5m', longWindow: null }, {}, 33],
    [{}, { LAZARET_BREAKER_PERCENTAGE: '50' }, 33],
    [{ enabled: false }, {}, 33],
    [{ longWindow: { enabled: false } }, {}, 33],
    [{ enabled: true, nodeSelector: '', percentage: null }, {}, 20],
    [{ percentage: 50, longWindow: {} }, {}, 20],
    [{ percentage: 50 }, { LAZARET_BREAKER_LONG_WINDOW_PERCENTAGE: '25%' }, 25],
  ])('with %j and %j lets %i of 33 through', (breaker, env, passed) => {
    const desk = new Desk({}, 100);
    desk.policy = parseConfig({ breaker, budgets: [] }, env);
    expect(trickle(desk, names(33), 2 * MINUTE)).toHaveLength(passed);
  });

  it("has a node's ledger read only while a late use of its permit could matter", () => {
    const ages = [4 * MINUTE, 5 * MINUTE, 6 * MINUTE, 3 * HOUR, 6 * HOUR];
    const entries = ages.map((age, index) => ({ node: `n${index}`, selected: true, at: NOW - age }));
    expect(justLeft(entries, parseConfig({}).breaker, NOW)).toEqual(['n1', 'n4']);
  });
});
