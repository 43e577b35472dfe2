import { describe, expect, it } from 'vitest';
import { toWire } from '../../core/event.js';
import { fold } from '../../core/faults/fold.js';
import type { Resource } from '../../core/kubernetes.js';
import { chooseRepair } from '../../core/repair/ladder.js';
import { finish } from '../../core/repair/request.js';
import type { Snapshot } from '../../core/situation.js';
import { at, decide, entities, fault, healthy, NOW, policyOf, settleMarks, snapshotOf } from '../core/support.js';
import { adopted, noted, reboot, theirNode } from './their-nodes.js';

const finished = (name: string, seconds: number, spec = {}) =>
  ({
    metadata: { name, creationTimestamp: at(seconds) },
    spec: { nodeName: 'n1', ...spec },
    status: { completionTime: at(seconds + 1) },
  }) as Resource;

/** Once the workflow has read each resource. */
function followed<Facts extends Snapshot>(snapshot: Facts): Facts {
  const orders = snapshot.ledger.orders.map((request) => finish(request, 'succeeded', undefined, NOW));
  return { ...snapshot, ledger: { ...snapshot.ledger, orders } };
}

const choiceFor = ({ ledger, policy, node }: Snapshot) => chooseRepair(ledger.faults, ledger, policy, NOW, node!);

describe('the repairs that they have finished', () => {
  const ladders = { RESTART_VM: ['reboot', 'reboot', 'reboot'], COMPONENT_RESET: ['gpu-reset', 'gpu-reset'] };
  const policy = policyOf({ remediation: { ladders, attemptWindow: '0s' } });
  const reboots = [finished('first', -50), finished('second', -40), finished('theirs', -30)];

  it('all count, though their note names only the last', () => {
    const snapshot = followed(adopted(theirNode(noted()), reboots, { policy }));
    expect(snapshot.ledger.orders.map(({ name }) => name)).toEqual(['first', 'second', 'theirs']);
    expect(choiceFor(snapshot)).toMatchObject({ plan: undefined, exhausted: [{}] });
  });

  it('count once where their note has a count too', () => {
    expect(adopted(theirNode(noted({ attemptCount: 3 })), reboots.slice(1), { policy }).ledger.orders).toHaveLength(3);
  });

  it('count from the cordon, also if the fault that began it has cleared', () => {
    const node = theirNode(noted(), undefined, fault({ generatedTimestamp: at(-35) }));
    node.metadata.labels!['k8saas.nvidia.com/cordon-timestamp'] = '2026-01-02T09-59-15Z';
    expect(adopted(node, reboots, { policy }).ledger.orders.map(({ name }) => name)).toEqual(['second', 'theirs']);
  });

  it('of an earlier quarantine count only within the attempt window', () => {
    const resources = [finished('yesterday', -7200), ...reboots.slice(2)];
    const names = (fields: Partial<Snapshot>) =>
      adopted(theirNode(noted()), resources, fields).ledger.orders.map(({ name }) => name);
    expect([names({ policy }), names({})]).toEqual([['theirs'], ['yesterday', 'theirs']]);
  });

  it.each([
    ['GPU-1', 1, 'gpu-reset'],
    ['GPU-10', 1, 'gpu-reset'],
    ['GPU-1', 2, undefined],
    ['GPU-10', 2, 'gpu-reset'],
  ])('count for each GPU: %s relapses, and GPU-1 has had %i resets', (uuid, resets, next) => {
    const relapse = fault({ recommendedAction: 'COMPONENT_RESET', entitiesImpacted: entities(`GPU_UUID:${uuid}`) });
    const resources = ['GPU-10', ...Array(resets).fill('GPU-1')].map((gpu, index) =>
      finished(`reset-${index}`, index - 50, { selector: { uuids: [gpu] } }),
    );
    const node = theirNode({ quarantineHealthEvent: [toWire(relapse)] });
    expect(choiceFor(followed(adopted(node, resources, { policy }))).plan?.action).toBe(next);
  });
});

it.each([
  ['after', -10, 'unknown'],
  ['before', -40, 'boot-2'],
])('a boot that the shadow saw %s their request decides whether it is still to land', (_when, seconds, oldBoot) => {
  const policy = policyOf({ dryRun: true });
  const rebooted = theirNode(noted());
  rebooted.status!.nodeInfo = { bootID: 'boot-2' };
  const watched = decide(snapshotOf({ policy, node: theirNode(), now: NOW - 50_000 }));
  const { ledger } = decide({ ...watched, node: rebooted, now: NOW + seconds * 1000 });
  expect(adopted(rebooted, [reboot()], { policy, ledger }).ledger.orders).toMatchObject([
    { values: { bootId: oldBoot } },
  ]);
});

describe('in dry run, an adopted node says its true next step', () => {
  const policy = policyOf({ dryRun: true, recovery: { settle: '5m' } });
  const rebooted = followed(adopted(theirNode(noted()), [finished('theirs', -30)], { policy }));
  const waitingFor = (snapshot: Snapshot) => decide(snapshot).step.explanation?.waitingFor;

  it('before its repair', () => {
    expect(waitingFor(adopted(theirNode(), [], { policy }))).toMatch(/^dry run to end: would drain, reboot for /);
  });

  it('after its reboot, and until that wait ends', () => {
    expect(waitingFor(rebooted)).toMatch(/^dry run to end: would wait for a healthy event /);
    expect(decide(rebooted).step).toMatchObject({ kind: 'wait', until: NOW + policy.recovery.timeout });
  });

  it('once it is healthy', () => {
    const well = decide({ ...rebooted, ledger: fold(rebooted.ledger, [healthy()], []) });
    expect(waitingFor(well)).toContain('would wait for the node to stay healthy');
    expect(waitingFor({ ...well, now: NOW + 300_000 })).toBe('dry run to end: would release the node');
    expect(settleMarks({ ...well, now: NOW + 300_000 }).node?.spec.unschedulable).toBe(true);
  });
});
