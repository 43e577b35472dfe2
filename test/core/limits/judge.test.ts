import { describe, expect, it } from 'vitest';
import { withEpisode } from '../../../core/ledger.js';
import { nodesAllowed } from '../../../core/limits/budgets.js';
import { CALL_LIFETIME_MS, FRONT_OF_QUEUE, MAX_PERMITS_PER_GATE, placesIn } from '../../../core/limits/queue.js';
import { breakerMarkdown, breakerView } from '../../../core/limits/summary.js';
import { countAsDisrupting, initialState, obey, reclaim } from '../../../core/limits/upkeep.js';
import { resumeCommand } from '../../../core/reasons/remedies.js';
import { changedFields, permitsPath } from '../../../platform/store/breaker-document.js';
import { decide, NOW, snapshotOf } from '../support.js';
import { Desk, names, request } from './desk.js';

const MINUTE = 60_000;
const ONE_AT_A_TIME = { budgets: [{ name: 'one', maxDisrupting: 1 }] };

describe('the window', () => {
  it.each([
    [7, 100, 7],
    [20, 3, 1],
    [10, 11, 2],
    [0, 50, 0],
    [0.07, 10_000, 7],
  ])('%s%% of %i nodes is %i', (percent, size, allowed) => {
    expect(nodesAllowed({ percent }, size)).toBe(allowed);
  });

  it('admits the allowed number without tripping, and trips on the next', () => {
    const desk = new Desk({ breaker: { percentage: 50, maxNodes: 3 } }, 10);
    expect(desk.ask('quarantine', ...names(3))).toEqual(names(3));
    expect(desk.state.trip).toBeUndefined();
    expect(desk.ask('quarantine', 'n3')).toEqual([]);
    expect(desk.state.trip?.reason).toBe('n3 is faulty too, after 3 nodes in 5m');
  });

  it('slides, and counts a node that flaps once', () => {
    const desk = new Desk({ breaker: { maxNodes: 2 } }, 10);
    desk.ask('quarantine', 'n0');
    desk.now += 4 * MINUTE;
    for (let flaps = 0; flaps < 3; flaps++) {
      expect(desk.ask('quarantine', 'n1')).toEqual(['n1']);
      desk.finish('n1');
    }
    desk.now += MINUTE;
    expect(desk.ask('quarantine', 'n2', 'n3')).toEqual(['n2']);
  });

  it.each([
    ['was used late', 50_000, 50_000],
    ['was never used', undefined, MINUTE],
  ])('counts a node for longer if its permit %s', (_case, usedAfter, countedAfter) => {
    const desk = new Desk({ breaker: { maxNodes: 1 } }, 2);
    desk.ask('quarantine', 'n1');
    const ledger = withEpisode(decide(snapshotOf()).ledger, { quarantinedAt: usedAfter && NOW + usedAfter });
    desk.now += 5 * MINUTE;
    desk.state = reclaim(desk.state, [ledger], 0, desk.now);
    expect(desk.state.window).toMatchObject([{ node: 'n1', at: NOW + countedAfter }]);
    expect(desk.ask('quarantine', 'n0')).toEqual([]);
  });

  it('after a reset calls as many as fit and one more, who trips it again', () => {
    const desk = new Desk({ breaker: { maxNodes: 2 } }, 100);
    desk.ask('quarantine', ...names(100));
    const called = () => desk.state.permits.filter(({ calledAt }) => calledAt).map(({ node }) => node);
    desk.command('reset');
    expect(called()).toEqual(['n2', 'n3']);
    expect(desk.ask('quarantine', 'n50', 'n3', 'n2')).toEqual(['n3', 'n2']);
    expect(desk.state.trip).toBeDefined();

    desk.command('reset');
    desk.ask('quarantine', 'n4', 'n5');
    expect(called()).toEqual(['n6']);
    expect(desk.woken.length).toBeLessThanOrEqual(FRONT_OF_QUEUE + 1);
  });

  it('is not reset by an order that was meant for an earlier trip', () => {
    const desk = new Desk({}, 1);
    desk.command('trip');
    const reset = { kind: 'reset', by: 'bob', at: desk.now, reason: '', dismissHeld: false } as const;
    expect(obey(desk.state, { ...reset, tripAt: desk.now - 1 }).trip).toBeDefined();
    expect(obey(desk.state, { ...reset, tripAt: desk.now }).trip).toBeUndefined();
  });
});

describe('the line', () => {
  it('keeps room for the oldest, and wakes only the front', () => {
    const desk = new Desk(ONE_AT_A_TIME, 50);
    desk.ask('disrupt', ...names(49).reverse());
    desk.finish('n0');
    expect(desk.woken).toEqual(names(FRONT_OF_QUEUE + 1, 1));
    expect(desk.ask('disrupt', 'n2', 'n49')).toEqual([]);
    expect(desk.ticket('n49', 'disrupt')?.place).toBe(48);
    expect(desk.ask('disrupt', 'n1')).toEqual(['n1']);
  });

  it('has distinct places, also far back, for a called node, and across the gates of one limit', () => {
    const desk = new Desk(ONE_AT_A_TIME, 30);
    desk.ask('disrupt', ...names(20));
    desk.finish('n0');
    desk.finish('n12');
    desk.ask('disrupt', 'n19');
    const inLine = (count: number) => Array.from({ length: count }, (_, index) => index + 1);
    expect([...placesIn(desk.state).values()]).toEqual(inLine(18));
    desk.command('trip');
    desk.ask('quarantine', 'n20', 'n21');
    expect([...placesIn(desk.state).values()]).toEqual(inLine(20));
    expect(desk.ticket('n20', 'quarantine')?.place).toBe(19);
  });

  it('passes over a called node that does not answer, which keeps its turn for later', () => {
    const desk = new Desk(ONE_AT_A_TIME, 4);
    desk.ask('disrupt', ...names(4));
    desk.finish('n0');
    desk.now += CALL_LIFETIME_MS;
    desk.turn();
    expect(desk.woken).toEqual(['n1', 'n2', 'n3']);
    expect(desk.ask('disrupt', 'n2')).toEqual(['n2']);
    desk.ask('disrupt', 'n1');
    expect(desk.ticket('n1', 'disrupt')?.place).toBe(1);
  });

  it('gives a repeated request the same permit, and ignores one from an earlier round', () => {
    const desk = new Desk(ONE_AT_A_TIME, 2);
    desk.turn([request('n0', 'disrupt', { round: 1 })]);
    const { permits } = desk.state;
    desk.turn([request('n0', 'disrupt', { round: 1 }), request('n0', 'disrupt')]);
    expect(desk.state.permits).toEqual(permits);
  });

  it('writes one ticket for one request, however many nodes wait', () => {
    const desk = new Desk(ONE_AT_A_TIME, 500);
    desk.ask('disrupt', ...names(499));
    const before = desk.state;
    desk.ask('disrupt', 'n499');
    expect(changedFields(before, desk.state).map(([path]) => path)).toEqual([permitsPath('n499')]);
    expect(desk.woken).toEqual([]);
  });

  it('has a longest length', () => {
    const desk = new Desk({}, 0);
    desk.turn(names(MAX_PERMITS_PER_GATE + 1).map((node) => request(node, 'quarantine')));
    expect(desk.state.permits).toHaveLength(MAX_PERMITS_PER_GATE);
    expect(desk.state.permits[0].refusal?.why).toContain('the node cache is empty');
  });

  it('is told of a stale node cache only if that lasts', () => {
    const desk = new Desk(ONE_AT_A_TIME, 3);
    desk.ask('disrupt', ...names(3));
    desk.blind = true;
    desk.turn();
    expect(desk.woken).toEqual([]);
    desk.now += 5000;
    desk.turn();
    expect(desk.woken).toEqual(['n1', 'n2']);
    expect(desk.ticket('n1', 'disrupt')?.refusal?.why).toContain('stale');
  });

  it('is woken by a permit that it was not called for, since the request may have been a late one', () => {
    const desk = new Desk(ONE_AT_A_TIME, 2);
    desk.ask('disrupt', 'n0', 'n1');
    desk.state = { ...desk.state, permits: desk.state.permits.filter(({ node }) => node === 'n1') };
    expect([desk.ask('disrupt', 'n1'), desk.woken]).toEqual([['n1'], ['n1']]);
  });

  it('is called when the maintenance window opens', () => {
    const desk = new Desk({ maintenanceWindows: [{ start: '11:30', end: '01:00', timeZone: 'Europe/Berlin' }] }, 1);
    expect(desk.ask('quarantine', 'n0')).toEqual(['n0']);
    desk.ask('disrupt', 'n0');
    expect(desk.ticket('n0', 'disrupt')?.refusal?.why).toContain('closed until 2026-01-02T10:30:00Z');
    desk.now += 30 * MINUTE;
    desk.turn();
    expect(desk.woken).toEqual(['n0']);
    expect(desk.ask('disrupt', 'n0')).toEqual(['n0']);
  });
});

describe('budgets', () => {
  it.each([
    [5, ['n0']],
    [6, []],
  ])('with all of %i nodes faulty, maxUnhealthy lets through %j', (size, granted) => {
    const desk = new Desk({ budgets: [{ maxUnhealthy: '20%' }] }, size);
    for (const name of names(size)) desk.faulty.add(name);
    expect(desk.ask('disrupt', 'n0')).toEqual(granted);
  });

  it('count a node that was marked with no permit', () => {
    const desk = new Desk({ budgets: [{ maxQuarantined: 2 }] }, 3, (index) => ({ marked: index === 0 }));
    expect(desk.ask('quarantine', 'n1', 'n2')).toEqual(['n1']);
  });

  it.each([
    [1, []],
    [2, ['n1']],
  ])('with room for %i, judge a node that the cache still shows as marked like any other', (room, granted) => {
    const desk = new Desk({ budgets: [{ maxQuarantined: room }] }, 2, () => ({ marked: true }));
    expect(desk.ask('quarantine', 'n1')).toEqual(granted);
  });

  it('count a repair that began with no permit', () => {
    const desk = new Desk(ONE_AT_A_TIME, 2);
    desk.state = countAsDisrupting(desk.state, [decide(snapshotOf()).ledger], desk.now);
    expect(desk.ask('disrupt', 'n0')).toEqual([]);
  });

  it("keep a replaced node's permit in its rack for the cool-down, even if its name is replaced again", () => {
    const budgets = [{ topologyKey: 'rack', maxDisrupting: 1 }];
    const desk = new Desk({ budgets }, 3, (index) => ({ labels: { rack: index < 2 ? 'a' : 'b' } }));
    desk.ask('disrupt', 'n0');
    desk.nodes.delete('n0');
    desk.finish('n0', { uid: 'uid-n0', at: desk.now });
    desk.now += 10 * MINUTE - 1;
    desk.finish('n0', { uid: 'its successor', at: desk.now });
    expect(desk.ask('disrupt', 'n1', 'n2')).toEqual(['n2']);
    desk.now += 1;
    desk.finish('n2');
    expect(desk.ask('disrupt', 'n1')).toEqual(['n1']);
  });

  it('let a control-plane node that is down be repaired before one that is up', () => {
    const labels = { 'node-role.kubernetes.io/master': '' };
    const desk = new Desk({}, 3, (index) => ({ labels, ready: index === 0 }));
    expect(desk.ask('disrupt', ...names(3))).toEqual(['n1']);
  });

  it('show the 20 fullest groups, or one when none is in use', () => {
    const budgets = [{ name: 'racks', topologyKey: 'rack', maxDisrupting: 2 }];
    const desk = new Desk({ budgets }, 31, (index) => ({ labels: { rack: `r${Math.min(index, 29)}` } }));
    desk.turn();
    expect(desk.state.usage).toMatchObject([{ name: 'racks', used: 0, allowed: 2 }]);
    desk.ask('disrupt', ...names(31));
    expect(desk.state.usage).toHaveLength(20);
    expect(desk.state.usage[0]).toMatchObject({ group: 'rack=r29', used: 2 });
  });
});

it.each([true, false])('new books start tripped if a node is marked: %s', (marked) => {
  const desk = new Desk({}, 2, (index) => ({ marked: marked && index === 1 }));
  expect(initialState(desk.nodes.values(), [], desk.now).trip !== undefined).toBe(marked);
});

describe("an operator's text", () => {
  it.each([
    ['incident-42', 'incident-42'],
    ["it's $(late)", String.raw`'it'\''s $(late)'`],
    ['-x', '-- -x'],
  ])('stays one argument in a remedy: %s', (name, written) => {
    expect(resumeCommand(name)).toBe(`lazaret resume ${written}`);
  });

  it("stays text on the breaker's page", () => {
    const desk = new Desk({}, 1);
    const trip = { by: 'bob', at: desk.now, reason: '`\n\n![x](y)' };
    const page = breakerMarkdown(breakerView({ ...desk.state, trip }, desk.controls, desk.now));
    expect(page).toContain("`' ![x](y)`");
  });
});
