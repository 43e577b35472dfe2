import { describe, expect, it } from 'vitest';
import { fold } from '../../core/faults/fold.js';
import { withEpisode } from '../../core/ledger.js';
import { PERMIT_LIFETIME_MS } from '../../core/limits/stops.js';
import { slim } from '../../platform/kube/node-cache.js';
import { decide, snapshotOf, gpuNode, healthy, NOW, permitted, policyOf, settleMarks } from './support.js';

describe('marks that were sent and got no answer', () => {
  const leaseUntil = NOW + 15_000;
  const asked = permitted(decide(snapshotOf({ policy: policyOf({ breaker: { enabled: true } }) })));
  const sent = { ...asked, ledger: withEpisode(asked.ledger, { marking: { resourceVersion: '1', leaseUntil } }) };
  const cleared = { ...sent, ledger: fold(sent.ledger, [healthy()], []) };

  it('keep the episode open, and so its permit, until their lease ends', () => {
    expect(decide(cleared).step).toMatchObject({ kind: 'wait', parked: false, until: leaseUntil });
    expect(decide({ ...cleared, now: leaseUntil }).step).toMatchObject({ kind: 'close', outcome: 'no-action' });
  });

  it('keep a permit that has grown too old to use', () => {
    const permits = sent.breaker.permits.map((ticket) => ({ ...ticket, grantedAt: NOW - PERMIT_LIFETIME_MS }));
    const stale = { ...sent, breaker: { permits } };
    expect(decide(stale).step).toMatchObject({ kind: 'wait', until: leaseUntil });
    expect(decide({ ...stale, now: leaseUntil }).step.kind).toBe('givePermitsBack');
  });

  it('are sent again at once while the fault stands', () => {
    expect(decide(sent).step.kind).toBe('quarantine');
  });

  it('delay nothing once the Node has changed or gone, since they cannot land then', () => {
    expect(decide({ ...cleared, node: gpuNode({ resourceVersion: '2' }) }).step.kind).toBe('close');
    expect(decide({ ...cleared, node: undefined }).step.kind).toBe('close');
  });

  it('earn a node that is parked another look', () => {
    const parked = settleMarks({ ...asked, ledger: { ...asked.ledger, hold: { ticket: 'T-1', by: 'ops', at: NOW } } });
    const marking = { resourceVersion: parked.node!.metadata.resourceVersion, leaseUntil };
    expect(parked.step.until).toBeUndefined();
    expect(decide({ ...parked, ledger: withEpisode(parked.ledger, { marking }) }).step.until).toBe(leaseUntil);
  });
});

describe("a Node's outline, whose change wakes its workflow,", () => {
  const marked = settleMarks(permitted(decide(snapshotOf()))).node!;

  it('stays the same when we mark the Node', () => {
    expect(marked.spec.unschedulable).toBe(true);
    expect(slim(marked).outline).toBe(slim(gpuNode()).outline);
  });

  it.each([
    ['labels', 'dgxc.nvidia.com/nvsentinel-state'],
    ['annotations', 'quarantineHealthEvent'],
  ] as const)('changes when someone removes one of our %s', (part, key) => {
    const stripped = structuredClone(marked);
    delete stripped.metadata[part]![key];
    expect(slim(stripped).outline).not.toBe(slim(marked).outline);
  });
});
