import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Incident } from '../../../core/incidents/incident.js';
import type { Report } from '../../../core/incidents/reports.js';
import { membersToWake, review } from '../../../core/incidents/review.js';
import { incidentChanges, incidentView } from '../../../core/incidents/view.js';
import { NOW, policyOf } from '../support.js';

const WITHIN = 60_000;
const RULE = { name: 'nvlink', topologyKey: 'rack', when: 'event.isFatal', nodes: 3, within: '1m' };
const policy = policyOf({ incidents: [RULE] });
const SEEDED = { seed: 21, numRuns: 300 };

function report(index: number, fields: Partial<Report> = {}): Report {
  const rack = { key: 'nvlink:r1', rule: 'nvlink', group: 'r1', fault: 'Xid 145' };
  return { ...rack, node: `n${index}`, since: NOW, seenAt: NOW, isMarked: true, isFree: true, ...fields };
}

const flag = fc.constantFrom(undefined, undefined, undefined, true as const);
const reportsWithin = (spread: number) =>
  fc
    .array(fc.record({ since: fc.integer({ min: NOW - spread, max: NOW }), isCause: flag }), { maxLength: 9 })
    .map((drawn) => drawn.map((fields, index) => report(index, fields)));

test('an incident opens exactly when enough stamps lie within one window', () => {
  const property = fc.property(reportsWithin(5 * WITHIN), (reports) => {
    const isDense = reports.some(
      (a) => reports.filter((b) => b.since >= a.since && b.since <= a.since + WITHIN).length >= 3,
    );
    expect(review(undefined, reports, policy, NOW) !== undefined).toBe(isDense);
  });
  fc.assert(property, SEEDED);
});

test('the order in which a burst is seen changes neither the members nor the verdict', () => {
  const shuffled = reportsWithin(WITHIN).chain((all) => fc.shuffledSubarray(all, { minLength: all.length }));
  const verdictOn = (batches: Report[][]) => {
    const gathered = batches.reduce<Incident | undefined>((last, seen) => review(last, seen, policy, NOW), undefined);
    const { members, causes, state } = review(gathered, batches.at(-1) ?? [], policy, NOW + WITHIN) ?? {};
    return { members, causes, state };
  };
  const property = fc.property(shuffled, (reports) => {
    expect(verdictOn(reports.map((_, index) => reports.slice(0, index + 1)))).toEqual(verdictOn([reports]));
  });
  fc.assert(property, SEEDED);
});

test('whatever comes and goes, a second review changes nothing, and a member that waits for a person has one asked', () => {
  const standing = fc.array(fc.option(fc.record({ isCause: flag, letGo: flag })), { minLength: 6, maxLength: 6 });
  const steps = fc.array(fc.tuple(standing, fc.constantFrom(0, WITHIN, 3_600_000)), { minLength: 4, maxLength: 12 });
  const states = new Set<string>();
  const property = fc.property(steps, (drawn) => {
    let [last, now]: [Incident | undefined, number] = [undefined, NOW];
    for (const [nodes, pause] of drawn) {
      now += pause;
      const reports = nodes.flatMap((fields, index) => (fields ? report(index, fields) : []));
      const incident = review(last, reports, policy, now);
      if (incident && incident.state !== 'closed') expect(review(incident, reports, policy, now)).toEqual(incident);
      expect(incident?.asks !== undefined).toBe(incident?.state === 'needs-attention');
      if (incident) {
        states.add(incident.state);
        expect(incidentView(incident).summary).not.toMatch(/undefined|1970| ,/);
        expect(membersToWake(incident, incident)).toEqual([]);
      }
      last = incident;
    }
  });
  fc.assert(property, { ...SEEDED, numRuns: 1500 });
  expect(states.size).toBe(5);
});

test('a fault that was known long before is no member, and so not the cause', () => {
  const old = report(0, { since: NOW - 3_600_000, seenAt: NOW - 3_600_000, isCause: true });
  const incident = review(undefined, [old, report(1), report(2), report(3)], policy, NOW)!;
  expect([incident.members.map(({ node }) => node), incident.causes]).toEqual([['n1', 'n2', 'n3'], []]);
});

test('a worker whose clock is behind does not take a verdict back, and each state is told once', () => {
  const reports = [report(1), report(2), report(3)];
  const opened = review(undefined, reports, policy, NOW)!;
  const asking = review(opened, reports, policy, NOW + WITHIN)!;
  const grown = review(asking, [...reports, report(4)], policy, NOW + WITHIN - 500)!;
  expect(incidentChanges(opened, asking, NOW).map(({ text }) => text)).toEqual([
    'incident nvlink-r1-20260102-100000: 3 nodes in rack=r1 reported Xid 145; no node stands out as the cause, so none is repaired',
  ]);
  expect([incidentChanges(asking, grown, NOW), membersToWake(asking, grown)]).toEqual([[], ['n4']]);
});

test.each([
  [{ nodes: 1 }, 'incidents[0].nodes: must be at least 2'],
  [{ name: 'a b' }, 'incidents[0].name'],
  [{ topologyKey: undefined }, 'incidents[0].topologyKey: is required'],
  [{ within: '0s' }, 'incidents[0].within: must be longer than 0s'],
  [{ cause: "node.metadata.name == 'a'" }, 'incidents[0].cause'],
])('a rule with %j is refused', (change, message) => {
  expect(() => policyOf({ incidents: [{ ...RULE, ...change }] })).toThrow(message);
});
