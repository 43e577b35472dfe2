import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { isQueued } from '../../../core/limits/breaker-state.js';
import { Desk, names, request } from './desk.js';

const ONE_RACK = { name: 'racks', topologyKey: 'rack', maxGroupsDisrupting: 1 };

/** Each letter is the rack of one node. */
function racks(layout: string, budgets: object[] = [ONE_RACK]) {
  return new Desk({ budgets }, layout.length, (index) => ({ labels: { rack: layout[index]! } }));
}

const called = ({ state }: Desk) => state.permits.filter(({ calledAt }) => calledAt !== undefined).map((p) => p.node);

describe('one rack at a time', () => {
  it('lets a whole rack go together, and tells the others why they wait', () => {
    const desk = racks('abab');
    expect(desk.ask('disrupt', ...names(4))).toEqual(['n0', 'n2']);
    expect(desk.ticket('n1', 'disrupt')?.refusal?.why).toBe('budget racks allows 1 group of rack disrupting at a time');
    expect(desk.state.usage).toContainEqual({
      name: 'racks',
      group: 'rack',
      bound: 'groups-disrupting',
      used: 1,
      allowed: 1,
    });
    expect(desk.ask('quarantine', 'n1')).toEqual(['n1']);
  });

  it('passes the turn on when the last node has finished, to nodes that then ask one by one', () => {
    const desk = racks('aabcb');
    desk.ask('disrupt', ...names(5));
    desk.finish('n0');
    expect(called(desk)).toEqual([]);
    desk.finish('n1');
    expect(called(desk)).toEqual(['n2', 'n4']);
    expect(['n2', 'n3', 'n4'].flatMap((node) => desk.ask('disrupt', node))).toEqual(['n2', 'n4']);
  });

  it('lets a later node join only while nobody ahead of it waits elsewhere', () => {
    const desk = racks('aaba');
    expect(names(4).flatMap((node) => desk.ask('disrupt', node))).toEqual(['n0', 'n1']);
    expect(desk.ticket('n3', 'disrupt')?.refusal?.why).toContain('another group goes first');
  });

  it('keeps no turn for a node that is paused, or that another budget bars', () => {
    const barring = { selector: 'rack=c', topologyKey: 'rack', maxGroupsDisrupting: 0 };
    const desk = racks('abca', [ONE_RACK, barring]);
    desk.controls.pauses = [{ name: 'p', selector: 'rack=b', by: '', at: 0, reason: '' }];
    expect(names(4).flatMap((node) => desk.ask('disrupt', node))).toEqual(['n0', 'n3']);
    expect(desk.ticket('n2', 'disrupt')?.refusal?.remedy).toBe('raise maxGroupsDisrupting');
  });

  it('keeps the turn through the cool-down of a replaced node, even if it was the last of its rack', () => {
    const desk = racks('ab');
    desk.ask('disrupt', 'n0');
    desk.nodes.delete('n0');
    desk.finish('n0', { uid: 'uid-n0', at: desk.now });
    expect(desk.ask('disrupt', 'n1')).toEqual([]);
    desk.now += desk.policy.remediation.replacementCooldown;
    desk.finish('n0');
    expect(desk.ask('disrupt', 'n1')).toEqual(['n1']);
  });
});

it('no node starves, although every node that is repaired fails again at once', () => {
  const SIZE = 8;
  const budget = fc.record({
    topologyKey: fc.constantFrom('rack', 'zone'),
    selector: fc.constantFrom('', '', 'rack!=a', 'zone=x'),
    maxGroupsDisrupting: fc.constantFrom(1, 1, 2),
  });
  const labels = fc.record({ rack: fc.constantFrom('a', 'b', 'c'), zone: fc.constantFrom('x', 'y') });
  const story = fc.record({
    budgets: fc.array(budget, { minLength: 1, maxLength: 3 }),
    fleet: fc.array(labels, { minLength: SIZE, maxLength: SIZE }),
  });
  const property = fc.property(story, ({ budgets, fleet }) => {
    const desk = new Desk(JSON.parse(JSON.stringify({ budgets })), SIZE, (index) => ({ labels: fleet[index] }));
    const since = new Map(names(SIZE).map((node) => [node, 0]));
    const ask = (node: string) => desk.turn([request(node, 'disrupt', { since: since.get(node) })]);
    names(SIZE).forEach(ask);
    for (let time = 1; time <= 60; time++) {
      desk.now++;
      called(desk).forEach(ask);
      const busy = desk.state.permits.filter((permit) => !isQueued(permit));
      expect(busy, 'a deadlock').not.toEqual([]);
      const { node } = busy.reduce((first, next) => (next.grantedAt! < first.grantedAt! ? next : first));
      desk.finish(node);
      since.set(node, time);
      ask(node);
      expect(time - Math.min(...since.values())).toBeLessThanOrEqual(4 * SIZE);
    }
  });
  fc.assert(property, { seed: 4, numRuns: 60 });
});
