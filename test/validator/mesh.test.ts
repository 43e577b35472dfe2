import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { Node } from '../../core/kubernetes.js';
import type { FullPod } from '../../validator/objects.js';
import { outcomeOf as dialOutcome } from '../../validator/probe/dialers.js';
import { judgeSightings } from '../../validator/probe/findings.js';
import { assignBlame, planMesh } from '../../validator/probe/mesh.js';
import { chooseNodes } from '../../validator/probe/participants.js';
import { object, outcomeOf, ready, permitRequestFor, type Case } from './support.js';

const SEEDED = { seed: 8, numRuns: 150 };

const fleet = (sizes: number[]) =>
  sizes.flatMap((size, zone) =>
    Array.from({ length: size }, (_, index) => ({ name: `${zone}-${index}`, zone: `z${zone}` })),
  );
const fleets = (minimum: number) =>
  fc
    .array(fc.integer({ min: 1, max: 8 }), { minLength: 1, maxLength: 5 })
    .map(fleet)
    .filter(({ length }) => length >= minimum);
const linksOf = (nodes: ReturnType<typeof fleet>, works: (from: string, to: string) => boolean = () => true) =>
  [...planMesh(nodes, 'salt')].flatMap(([from, targets]) => targets.map((to) => ({ from, to, ok: works(from, to) })));
const crosses = (from: string, to: string) => from[0] !== to[0];

describe('the mesh', () => {
  test('every node dials and is dialled, across zones where there are any', () => {
    fc.assert(
      fc.property(fleets(2), (nodes) => {
        const zoned = nodes.some(({ zone }) => zone !== 'z0');
        const links = linksOf(nodes).filter(({ from, to }) => from !== to && crosses(from, to) === zoned);
        const names = new Set(nodes.map(({ name }) => name));
        expect(new Set(links.map(({ from }) => from))).toEqual(names);
        expect(new Set(links.map(({ to }) => to))).toEqual(names);
      }),
      SEEDED,
    );
  });

  test.each([[[3000]], [[1000, 1000, 1000]], [[2998, 1, 1]]])('work stays linear for zones of %j', (sizes) => {
    const mesh = [...planMesh(fleet(sizes), 'salt').values()];
    expect(mesh).toHaveLength(3000);
    expect(mesh.flat().length).toBeLessThanOrEqual(6 * 3000);
    expect(Math.max(...mesh.map(({ length }) => length))).toBeLessThanOrEqual(18);
  });

  test('one broken node is named, whichever way it is broken', () => {
    const ways = fc.constantFrom('cannot dial', 'cannot be dialled', 'can neither dial nor be dialled');
    fc.assert(
      fc.property(fleets(3), fc.nat(), ways, (nodes, pick, way) => {
        const { name } = nodes[pick % nodes.length];
        const works = (from: string, to: string) =>
          (from !== name || way === 'cannot be dialled') && (to !== name || way === 'cannot dial');
        const { broken, well, unexplained } = assignBlame(linksOf(nodes, works));
        expect([[...broken], well.length, unexplained]).toEqual([[[name, way]], nodes.length - 1, []]);
      }),
      SEEDED,
    );
  });

  test('however many are broken, no working node is blamed and no broken one passes', () => {
    fc.assert(
      fc.property(fleets(2), fc.array(fc.nat()), fc.array(fc.nat()), (nodes, ...picks) => {
        const [mute, deaf] = picks.map((some) => some.map((pick) => nodes[pick % nodes.length].name));
        const { broken, well } = assignBlame(linksOf(nodes, (from, to) => !mute.includes(from) && !deaf.includes(to)));
        expect([...mute, ...deaf]).toEqual(expect.arrayContaining([...broken.keys()]));
        expect(well.filter((name) => mute.includes(name) || deaf.includes(name))).toEqual([]);
      }),
      SEEDED,
    );
  });
});

const node = (name: string, spec: object = {}, metadata: object = {}) =>
  object(name, { spec, status: ready() }, metadata) as Node;
const inZone = (name: string, zone: string) => node(name, {}, { labels: { 'topology.kubernetes.io/zone': zone } });

describe('what the probe reports', () => {
  const judge = (sizes: number[], works: (from: string, to: string) => boolean, nodes?: Node[]) =>
    judgeSightings(
      { links: linksOf(fleet(sizes), works), noAddress: [], untested: new Map() },
      nodes ?? fleet(sizes).map(({ name, zone }) => inZone(name, zone)),
      {},
    ).filter(({ result }) => result !== 'pass');

  test.each([
    ['zones that are cut off', [3, 3], (from: string, to: string) => !crosses(from, to), 'between the zones z0 and z1'],
    ['a network that is down everywhere', [4], () => false, 'no one node explains'],
    ['a failure between the only two nodes', [2], (from: string) => from === '0-0', '0-1 to 0-0'],
  ])('%s fails, and blames no node', (_title, sizes, works, text) => {
    const [finding, ...others] = judge(sizes, works);
    expect(finding).toMatchObject({ result: 'fail', critical: true, message: expect.stringContaining(text) });
    expect([finding.nodes, others]).toEqual([undefined, []]);
  });

  test('a broken node that is out of service does not make the cluster unfit', () => {
    const nodes = [node('0-0', { unschedulable: true }), node('0-1'), node('0-2')];
    expect(judge([3], (_from, to) => to !== '0-0', nodes)).toMatchObject([{ nodes: ['0-0'], critical: false }]);
  });

  test('if no pod gets an address, the nodes are not to blame', () => {
    const [finding] = judgeSightings(
      { links: [], noAddress: ['a', 'b'], untested: new Map() },
      [node('a'), node('b')],
      {},
    );
    expect([finding.result, finding.nodes]).toEqual(['fail', undefined]);
  });

  const ended = (exitCode: number, message = '') => ({
    containerStatuses: [{ state: { terminated: { exitCode, message } } }],
  });
  test.each([
    [ended(0), { failed: [] }],
    [ended(3, '192.0.2.10\n'), { failed: ['192.0.2.10'] }],
    [ended(4), { trouble: 'the image has no nc' }],
    [ended(137, '192.0.2.1'), { trouble: 'the dialer exited with 137' }],
    [{ phase: 'Failed', reason: 'OutOfpods' }, { trouble: 'the dialer was stopped by the kubelet: OutOfpods' }],
    [{ phase: 'Running' }, undefined],
  ])('a dialer with the status %j', (status, outcome) => {
    expect(dialOutcome({ status } as FullPod, ['192.0.2.1', '192.0.2.10'])).toEqual(outcome);
  });
});

describe('who takes part', () => {
  const ours = { key: 'example.com/faulty', effect: 'NoSchedule' };
  const record = JSON.stringify({ format: 1, episode: 1, faults: [], taints: [ours], labels: {}, annotations: {} });
  const nodes = [
    node('plain'),
    node('gpu', { taints: [{ key: 'nvidia.com/gpu', value: 'present', effect: 'NoSchedule' }] }),
    node('dedicated', { taints: [{ key: 'team', value: 'a', effect: 'NoExecute' }] }),
    node('cordoned', { unschedulable: true }),
    node('quarantined', { unschedulable: true, taints: [ours] }, { annotations: { 'lazaret.dev/marks': record } }),
    node('windows', {}, { labels: { 'kubernetes.io/os': 'windows' } }),
    { ...node('down'), status: ready(false) },
  ];
  const chosen = (from: Node[], options: object, tolerations?: object[]) =>
    chooseNodes(from, { ...permitRequestFor({}, { probe: { tolerations } }), ...options }, 'salt').nodes.map(
      ({ metadata }) => metadata.name,
    );

  test.each([
    [{}, undefined, ['gpu', 'plain']],
    [{}, [{ key: 'team', value: 'a' }], ['dedicated', 'plain']],
    [{}, [{ key: 'team', value: 'b' }], ['plain']],
    [{}, [{ operator: 'Exists' }], ['dedicated', 'gpu', 'plain']],
    [{ forEvents: true }, undefined, ['gpu', 'plain', 'quarantined']],
    [{ node: 'quarantined' }, undefined, ['gpu', 'plain', 'quarantined']],
    [{ node: 'dedicated' }, [{ key: 'team' }], ['dedicated', 'plain']],
    [{ node: 'down' }, undefined, []],
  ])('%j with the tolerations %j', (options, tolerations, names) => {
    expect(chosen(nodes, options, tolerations).sort()).toEqual(names);
  });

  test('one node gets two witnesses from its own zone and one from another', () => {
    const zoned = fleet([9, 9]).map(({ name, zone }) => inZone(name, zone));
    expect(chosen(zoned, { node: '0-4' }).map(([zone]) => zone)).toEqual(['0', '0', '0', '1']);
  });

  test.each<Case>([
    ['no uncordoned node', { nodes: [nodes[3]] }, 'unknown', 'two uncordoned nodes'],
    ['one uncordoned node', { nodes: [nodes[0], nodes[3]] }, 'not-applicable', 'only one node'],
    ['one node that takes the probe', { nodes: [nodes[0], nodes[2]] }, 'unknown', 'team:NoExecute'],
    ['an API error', { nodes: 403 }, 'unknown', '403'],
  ])('%s', outcomeOf('node_to_node'));
});
