import { expect, test } from 'vitest';
import { hold, requestRepair } from '../../core/commands.js';
import type { Condition } from '../../core/kubernetes.js';
import { withEpisode } from '../../core/ledger.js';
import { lifecycleChanges } from '../../core/marks/lifecycle-conditions.js';
import { slim } from '../../platform/kube/node-cache.js';
import { Story } from './repair/story.js';
import { gpuNode, NOW, policyOf } from './support.js';

const changes = ({ ledger, node, now }: Story, conditions: Condition[] = [], enabled = true) =>
  lifecycleChanges(ledger, { ...node!, status: { conditions } }, enabled, now);
const trueOf = (story: Story) => changes(story).map(({ type }) => type);
const asked = () =>
  new Story(policyOf()).change((ledger) => requestRepair(ledger, 'reboot', { by: 'sam', at: NOW, reason: 'firmware' }));

test('they follow planned work from the request to the release', () => {
  const story = asked();
  expect(changes(story)).toMatchObject([
    { type: 'MaintenancePlanned', reason: 'LazaretPlannedWork', message: 'reboot (sam: firmware)' },
  ]);
  expect(trueOf(story.wait(0))).toEqual(['MaintenancePlanned', 'Drained']);

  const { ledger } = story;
  story.ledger = withEpisode(ledger, {
    drain: { ...ledger.episode!.drain!, report: { blockers: ['a pod'], codes: [] } },
  });
  expect(trueOf(story)).toEqual(['MaintenancePlanned', 'DrainInProgress']);
  story.ledger = ledger;

  const written = changes(story.intend().hear('running'));
  expect(written.map(({ type }) => type)).toEqual(['Drained', 'MaintenanceInProgress']);
  expect(changes(story, written)).toEqual([]);
  expect(story.reboot().hear('succeeded').says()).toBe('finish');
  expect(changes(story, written).map(({ status }) => status)).toEqual(['False', 'False']);
});

test('a node on hold is in maintenance once it is drained', () => {
  const held = (drain?: true) =>
    new Story(policyOf()).change((ledger) => hold(ledger, { ticket: 'T', by: 'sam', drain })).wait(0);
  expect([trueOf(held()), trueOf(held(true))]).toEqual([[], ['Drained', 'MaintenanceInProgress']]);
});

test("another writer's condition stays, and ours end with the setting", () => {
  const theirs = [{ type: 'MaintenancePlanned', status: 'True', reason: 'Upgrade' }];
  expect([changes(asked(), theirs), changes(new Story(policyOf()), theirs), changes(asked(), [], false)]).toEqual([
    [],
    [],
    [],
  ]);
  expect(changes(asked(), changes(asked()), false)).toMatchObject([{ status: 'False' }]);
});

test('writing them wakes no workflow', () => {
  const outlineWith = (conditions: Condition[]) => slim(gpuNode({ conditions })).outline;
  expect(outlineWith(changes(asked()))).toBe(outlineWith([]));
});
