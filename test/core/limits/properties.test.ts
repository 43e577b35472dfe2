import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { isQueued, type BreakerState } from '../../../core/limits/breaker-state.js';
import { GATES, type Gate } from '../../../core/limits/gates.js';
import { judge } from '../../../core/limits/judge.js';
import { changedFields, unfile, type FiledState } from '../../../platform/store/breaker-document.js';
import { Desk, names, request } from './desk.js';

const SIZE = 10;
const WINDOW_MS = 100_000;
const CONTROL_PLANE = 'node-role.kubernetes.io/control-plane';
const GPU = 'nvidia.com/gpu.present';

const optional = <T>(value: fc.Arbitrary<T>) => fc.option(value, { nil: undefined, freq: 3 });
const limit = fc.constantFrom<number | string>(0, 1, 2, 3, '10%', '34%', '50%');
const settings = fc.record({
  breaker: fc.record({
    percentage: fc.constantFrom(10, 34, 50, 100),
    maxNodes: fc.nat(4),
    duration: fc.constant('100s'),
  }),
  budgets: fc.array(
    fc
      .record({
        selector: fc.constantFrom('', `${GPU}=true`),
        topologyKey: fc.constantFrom(undefined, 'rack'),
        maxDisrupting: limit,
        maxQuarantined: optional(limit),
        maxUnhealthy: optional(limit),
        maxGroupsDisrupting: optional(fc.constantFrom<number | string>(1, 2, '34%')),
      })
      .map((budget) => (budget.topologyKey ? budget : { ...budget, maxGroupsDisrupting: undefined })),
    { maxLength: 2 },
  ),
});
const labels = fc
  .tuple(
    fc.constantFrom({}, { rack: 'a' }, { rack: 'b' }),
    fc.constantFrom({}, {}, { [GPU]: 'no', [CONTROL_PLANE]: '' }),
  )
  .map(([rack, role]) => ({ ...rack, ...role }));
const node = fc.constantFrom(...names(SIZE));
const asking = fc.record({
  kind: fc.constant('ask'),
  gate: fc.constantFrom(...GATES),
  nodes: fc.uniqueArray(node, { minLength: 1, maxLength: 5 }),
});
const action = fc.oneof(
  { weight: 5, arbitrary: asking },
  { weight: 4, arbitrary: fc.record({ kind: fc.constantFrom('finish', 'mark', 'flap', 'fault', 'delete'), node }) },
  { weight: 1, arbitrary: fc.record({ kind: fc.constant('relabel'), node, labels }) },
  { weight: 1, arbitrary: fc.record({ kind: fc.constant('wait'), ms: fc.constantFrom(1000, 50_000, WINDOW_MS) }) },
  { weight: 2, arbitrary: fc.record({ kind: fc.constantFrom('trip', 'reset', 'reset', 'pause', 'blind', 'calm') }) },
);
const story = fc.record({
  settings,
  fleet: fc.array(labels, { minLength: SIZE, maxLength: SIZE }),
  actions: fc.array(action, { minLength: 10, maxLength: 40 }),
});

type ValueOf<Arbitrary> = Arbitrary extends fc.Arbitrary<infer Value> ? Value : never;
type Story = ValueOf<typeof story>;
type Action = ValueOf<typeof action>;

function act(desk: Desk, action: Action) {
  if (action.kind === 'ask') return void desk.ask(action.gate, ...action.nodes);
  if (action.kind === 'trip' || action.kind === 'reset') return desk.command(action.kind);
  if (action.kind === 'finish') {
    desk.reshape(action.node, { marked: false });
    return desk.finish(action.node);
  }
  if (action.kind === 'mark') desk.reshape(action.node, { marked: true });
  if (action.kind === 'flap') desk.reshape(action.node, { ready: !desk.shapes.get(action.node)?.ready });
  if (action.kind === 'relabel') desk.reshape(action.node, { labels: action.labels });
  if (action.kind === 'fault') desk.faulty.add(action.node);
  if (action.kind === 'delete') desk.nodes.delete(action.node);
  if (action.kind === 'wait') desk.now += action.ms;
  if (action.kind === 'pause') desk.controls.pauses = [{ name: 'p', selector: 'rack=a', by: '', at: 0, reason: '' }];
  if (action.kind === 'calm') desk.controls.pauses = [];
  if (action.kind === 'blind' || action.kind === 'calm') desk.blind = action.kind === 'blind';
  desk.turn();
}

/** Plays seeded stories, and calls the check that `observer` makes for each after every action. */
function inEveryStory(
  observer: (desk: Desk, story: Story) => (before: BreakerState, action: Action) => void,
  numRuns = 150,
) {
  const property = fc.property(story, (told) => {
    const desk = new Desk(JSON.parse(JSON.stringify(told.settings)), SIZE, (index) => ({ labels: told.fleet[index] }));
    const check = observer(desk, told);
    for (const action of told.actions) {
      const before = desk.state;
      act(desk, action);
      check(before, action);
    }
  });
  fc.assert(property, { seed: 4, numRuns });
}

function holders({ permits }: BreakerState, gate: Gate) {
  return permits.filter((permit) => permit.gate === gate && !isQueued(permit)).map((permit) => permit.node);
}

function newlyGranted(before: BreakerState, after: BreakerState, gate: Gate) {
  return holders(after, gate).filter((name) => !holders(before, gate).includes(name));
}

function share(written: number | string | undefined, size: number) {
  return typeof written === 'string' ? Math.ceil((parseInt(written) * size) / 100) : (written ?? Infinity);
}

describe('whatever happens to the fleet', () => {
  it('no permit takes a group past a budget, or the control plane past one node', () => {
    let checked = 0;
    inEveryStory((desk, { settings }) => (before) => {
      const label = (name: string, key = '') => desk.nodes.get(name)?.metadata.labels?.[key];
      const fleet = [...desk.nodes.keys()];
      const among = (group: string[], gate: Gate) => group.filter((name) => holders(desk.state, gate).includes(name));
      for (const gate of GATES) {
        for (const granted of newlyGranted(before, desk.state, gate)) {
          for (const { selector, topologyKey, maxDisrupting, maxQuarantined, maxUnhealthy } of settings.budgets) {
            const group = fleet
              .filter((name) => !selector || label(name, GPU) === 'true')
              .filter((name) => label(name, topologyKey) === label(granted, topologyKey));
            if (!group.includes(granted)) continue;
            checked++;
            const marked = group.filter((name) => desk.shapes.get(name)?.marked);
            const sick = group.filter((name) => desk.faulty.has(name) || !desk.shapes.get(name)?.ready);
            if (gate === 'disrupt') {
              expect(among(group, gate).length).toBeLessThanOrEqual(share(maxDisrupting, group.length));
              if (group.length > 5) expect(sick.length).toBeLessThanOrEqual(share(maxUnhealthy, group.length));
            } else {
              const quarantined = new Set([...marked, ...among(group, gate)]);
              expect(quarantined.size).toBeLessThanOrEqual(share(maxQuarantined, group.length));
            }
          }
          const controlPlane = fleet.filter((name) => label(name, CONTROL_PLANE) === '');
          if (gate === 'disrupt' && controlPlane.includes(granted))
            expect(among(controlPlane, gate)).toEqual([granted]);
        }
      }
    });
    expect(checked).toBeGreaterThan(200);
  });

  it('no permit disrupts more groups than a budget allows', () => {
    let checked = 0;
    inEveryStory((desk, { settings }) => (before) => {
      const label = (name: string, key: string) => desk.nodes.get(name)?.metadata.labels?.[key];
      const racksOf = (nodes: string[]) => new Set(nodes.map((name) => label(name, 'rack'))).size;
      for (const { selector, maxGroupsDisrupting } of settings.budgets) {
        const covered = [...desk.nodes.keys()].filter((name) => !selector || label(name, GPU) === 'true');
        const granted = newlyGranted(before, desk.state, 'disrupt').some((name) => covered.includes(name));
        if (!granted || !maxGroupsDisrupting) continue;
        checked++;
        const busy = holders(desk.state, 'disrupt').filter((name) => covered.includes(name));
        expect(racksOf(busy)).toBeLessThanOrEqual(share(maxGroupsDisrupting, racksOf(covered)));
      }
    });
    expect(checked).toBeGreaterThan(20);
  });

  it('no window holds more nodes than the breaker allows, and only a reset ends a trip', () => {
    let trips = 0;
    inEveryStory((desk, { settings: { breaker } }) => {
      const admitted = new Map<string, { at: number; side: unknown }>();
      const sideOf = (name: string) => desk.nodes.get(name)?.metadata.labels?.[GPU];
      return (before, action) => {
        if (before.trip && action.kind === 'reset') admitted.clear();
        else if (before.trip) expect(desk.state.trip).toEqual(before.trip);
        else if (desk.state.trip?.by === 'lazaret') trips++;

        const granted = newlyGranted(before, desk.state, 'quarantine');
        const isRecent = (name: string, side: unknown) =>
          admitted.get(name)?.side === side && desk.now - (admitted.get(name)?.at ?? 0) < WINDOW_MS;
        const newcomers = granted.filter((name) => !isRecent(name, sideOf(name)));
        for (const name of granted) admitted.set(name, { at: desk.now, side: sideOf(name) });
        for (const side of newcomers.map(sideOf)) {
          const size = [...desk.nodes.keys()].filter((name) => sideOf(name) === side).length;
          const allowed = Math.min(share(`${breaker.percentage}%`, size), breaker.maxNodes || Infinity);
          expect(names(SIZE).filter((name) => isRecent(name, side)).length).toBeLessThanOrEqual(allowed);
        }
      };
    });
    expect(trips).toBeGreaterThan(30);
  });

  it('a permit goes only to a node that asks, and not during a trip, its pause or a stale cache', () => {
    inEveryStory((desk) => (before, action) => {
      for (const gate of GATES) {
        for (const granted of newlyGranted(before, desk.state, gate)) {
          const paused = desk.controls.pauses.length > 0 && desk.shapes.get(granted)?.labels?.rack === 'a';
          expect(action).toMatchObject({ gate, nodes: expect.arrayContaining([granted]) });
          expect([before.trip, desk.blind, paused && gate === 'disrupt']).toEqual([undefined, false, false]);
        }
      }
    });
  });

  it('every waiting node has a reason and a place, and is woken when asking would get it a permit', () => {
    inEveryStory(
      (desk) => (before, action) => {
        for (const { node, gate, calledAt, refusal, place } of desk.state.permits.filter(isQueued)) {
          expect(refusal?.why && refusal.remedy && place).toBeTruthy();
          if (calledAt === undefined) {
            expect(holders(judge(desk.state, [request(node, gate)], desk), gate)).not.toContain(node);
          } else if (before.permits.find((one) => one.node === node && one.gate === gate)?.calledAt === undefined) {
            expect(desk.woken, action.kind).toContain(node);
          }
        }
      },
      60,
    );
  });

  it('counting the changes gives what counting the whole fleet does', () => {
    inEveryStory(
      (desk) => () => {
        const recounted = judge(desk.state, [], { ...desk, fleet: desk.fleet && new Map(desk.fleet) });
        expect(JSON.stringify(judge(desk.state, [], desk))).toBe(JSON.stringify(recounted));
      },
      60,
    );
  });

  it('storing the changes gives what storing the whole books does', () => {
    const ordered = (state: BreakerState) => {
      const { trip, window, usage, blindSince, permits } = state;
      return JSON.stringify([trip, window, usage, blindSince, permits.map((one) => JSON.stringify(one)).sort()]);
    };
    inEveryStory((desk) => {
      const document: { books?: FiledState } = {};
      return (before) => {
        for (const [path, value] of changedFields(document.books && before, desk.state)) {
          const keys = path.split('.');
          const parent = keys.slice(0, -1).reduce((part, key) => Reflect.get(part, key), document);
          if (value === undefined) Reflect.deleteProperty(parent, keys.at(-1) ?? '');
          else Reflect.set(parent, keys.at(-1) ?? '', value);
        }
        expect(document.books && ordered(unfile(document.books))).toBe(ordered(desk.state));
      };
    }, 60);
  });
});
