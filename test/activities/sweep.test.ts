import { describe, expect, test } from 'vitest';
import { sweep } from '../../activities/sweep.js';
import { Fleet } from '../../client/fleet.js';
import { closeEpisode } from '../../core/commands.js';
import { fold } from '../../core/faults/fold.js';
import { stampAt } from '../../core/stamp.js';
import { fault, healthy } from '../core/support.js';
import { stage } from './stage.js';

const NO_REPAIR = { recommendedAction: 'CONTACT_SUPPORT' } as const;
const WARNING = { checkName: 'Warm', isFatal: false, recommendedAction: 'NONE' } as const;

/** n1 waits for a person, n2 drains, n3 has only a warning. */
async function quietFleet() {
  const staged = await stage();
  staged.world.cluster.addPod('n2', 'Job');
  // As at a worker's start.
  staged.world.database.emit('controls');
  await staged.play(() => (staged.fault('n1', NO_REPAIR), staged.fault('n2'), staged.fault('n3', WARNING)), 60_000);
  const woken = new Set<string>();
  staged.world.database.on('wake', (node) => woken.add(node));
  return { ...staged, woken };
}

describe('the sweep', () => {
  test('wakes no node that is up to date', async () => {
    const { play, woken } = await quietFleet();
    await play(sweep);
    expect([...woken]).toEqual([]);
  });

  test('acts on a fault and a clear that were folded under other rules, and so woke nobody', async () => {
    const { play, clock, cordoned } = await quietFleet();
    const generatedTimestamp = stampAt(clock.now);
    const events = [healthy({ nodeName: 'n1', generatedTimestamp }), fault({ nodeName: 'n4', generatedTimestamp })];
    await play(({ store }) =>
      Promise.all(events.map((event) => store.ledgers.update(event.nodeName, (ledger) => fold(ledger, [event], [])))),
    );
    expect(cordoned()).toEqual(['n1', 'n2']);
    await play(sweep);
    expect(cordoned()).toEqual(['n2', 'n4']);
  });

  test('acts on the others when one Node cannot be read', async () => {
    const { play, clock, cordoned, woken } = await quietFleet();
    const event = fault({ nodeName: 'n4', generatedTimestamp: stampAt(clock.now) });
    await play(({ store }) => store.ledgers.update('n4', (ledger) => fold(ledger, [event], [])));
    await play((context) => {
      const find = (path: string) =>
        path.endsWith('/n1') ? Promise.reject(new Error('down')) : context.kube.find(path);
      return sweep({ ...context, kube: { ...context.kube, find } });
    });
    expect([cordoned(), [...woken]]).toEqual([['n1', 'n2', 'n4'], expect.arrayContaining(['n1', 'n4'])]);
  });

  test('ends a workflow whose episode was closed behind its back', async () => {
    const { world, play, fault, clock } = await stage({ dryRun: true });
    await play(() => fault('n1'));
    await play(({ store }) =>
      store.ledgers.update('n1', (ledger) =>
        closeEpisode({ ...ledger, faults: [], faulty: false }, 'no-action', clock.now),
      ),
    );
    expect(world.workflows.has('n1')).toBe(true);
    await play(sweep);
    expect(world.workflows.has('n1')).toBe(false);
  });
});

test.for<[string, (fleet: Fleet) => Promise<unknown>, string[]]>([
  ['a pause', (fleet) => fleet.pause('all', 'a test'), ['n2']],
  ['a silence', (fleet) => fleet.silence({ selector: 'name=n1', duration: 3_600_000 }), ['n1']],
])('%s wakes only the nodes that it concerns', async ([, command, concerned]) => {
  const { play, woken } = await quietFleet();
  await play(({ store }) => command(new Fleet(store, 'a')));
  expect([...woken]).toEqual(concerned);
});

test('a faulty node that loses all its marks in one write gets them back at once', async () => {
  const { world, play, cordoned } = await quietFleet();
  const { labels = {}, annotations = {} } = world.cluster.nodes.get('n1')!.metadata;
  const removed = (keys: string[]) => Object.fromEntries(keys.map((key) => [key, null]));
  const ourLabels = Object.keys(labels).filter((key) => !['name', 'nvidia.com/gpu.present'].includes(key));
  const metadata = { labels: removed(ourLabels), annotations: removed(Object.keys(annotations)) };
  await play(() => world.cluster.patchNode('n1', { metadata, spec: { unschedulable: null } }));
  expect(cordoned()).toContain('n1');
});

test('a change of a Node that has only a warning starts no workflow', async () => {
  const { world, play, woken } = await quietFleet();
  await play(() => ['n1', 'n3'].forEach((node) => world.cluster.patchNode(node, { metadata: { labels: { a: 'b' } } })));
  expect([...woken]).toEqual(['n1']);
});
