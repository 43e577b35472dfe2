import { expect, test } from 'vitest';
import { askPermit } from '../../activities/permits.js';
import { sweep } from '../../activities/sweep.js';
import { closeEpisode } from '../../core/commands.js';
import { stampAt } from '../../core/stamp.js';
import { Clock } from '../../tools/simulator/world/clock.js';
import { PERFECT_NETWORK } from '../../tools/simulator/world/network.js';
import { World } from '../../tools/simulator/world/world.js';
import { fault, NOW, policyOf } from '../core/support.js';

/** In a dry run the workflow of a faulty node waits with no timer and no permit. */
async function withWaitingNode() {
  const clock = new Clock(NOW);
  const options = { clock, network: PERFECT_NETWORK, fateOf: () => ({}), leastWaitWhileHeld: 0 };
  const world = new World(policyOf({ dryRun: true }), options);
  world.cluster.addNode('n1', {});
  const play = (work) => (clock.after(0, () => world.attempt(async (context) => work(context))), clock.run(1000));
  await play(() => world.send(fault({ generatedTimestamp: stampAt(clock.now) })));
  expect(world.workflows.get('n1').waitingOn).toMatchObject({ kind: 'wait' });
  return { world, play };
}

test('a late request for a permit that the node does not need takes none', async () => {
  const { world, play } = await withWaitingNode();
  await play((context) => askPermit({ ...context, node: 'n1', signal: new AbortController().signal }, 'disrupt'));
  expect(world.database.breaker.state?.permits ?? []).toEqual([]);
});

test('the sweep ends a workflow whose episode was closed behind its back', async () => {
  const { world, play } = await withWaitingNode();
  const close = (ledger) => closeEpisode({ ...ledger, faults: [], faulty: false }, 'no-action', world.clock.now);
  await play(({ store }) => store.ledgers.update('n1', close));
  expect(world.workflows.has('n1')).toBe(true);
  await play(sweep);
  expect(world.workflows.has('n1')).toBe(false);
});
