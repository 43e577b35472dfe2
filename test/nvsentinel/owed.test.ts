import { describe, expect, it } from 'vitest';
import { toWire, type HealthEvent } from '../../core/event.js';
import { fold } from '../../core/faults/fold.js';
import { raise } from '../../core/faults/own-faults.js';
import type { Node } from '../../core/kubernetes.js';
import { finish } from '../../core/repair/request.js';
import type { Snapshot } from '../../core/situation.js';
import { owedToThem } from '../../nvsentinel/handover/owed.js';
import type { TheirReport } from '../../nvsentinel/store/reports.js';
import { at, entities, fault, gpuNode, healthy, ledgerOf, NOW, policyOf, snapshotOf } from '../core/support.js';
import { adopted, noted, reboot, reportOf, theirNode } from './their-nodes.js';

function owed(fields: Partial<Snapshot>, reports: TheirReport[] = [], droppedBefore = 0) {
  const snapshot = snapshotOf({ policy: policyOf({ dryRun: true }), ...fields }) as Snapshot & { node: Node };
  return owedToThem(snapshot, { reports, droppedBefore, hasDrainer: true });
}

describe('a fault is passed on', () => {
  it.each([
    ['that came in the gap', gpuNode()],
    ['whose drain was under way', theirNode()],
  ])('%s', (_which, node) => {
    expect(owed({ node }, [reportOf('unseen', fault())]).faults).toHaveLength(1);
  });

  it.each([
    [{ drain: 'InProgress' }, 0, 0],
    [{ drain: 'InProgress' }, NOW, 1],
    [{ drain: '' }, 0, 1],
    [{ drain: 'Succeeded', isSettled: true }, NOW, 0],
    [{ drain: 'Cancelled', isSettled: true, quarantine: 'withdrawn' as const }, 0, 1],
  ])('unless they have it in hand: %j, with reports dropped before %i', (fields, droppedBefore, count) => {
    const report = reportOf('theirs', fault(), { quarantine: 'open', ...fields });
    expect(owed({ node: theirNode() }, [report], droppedBefore).faults).toHaveLength(count);
  });

  it('that is still waiting out the `for` of its rule set', () => {
    const ruleSets = [
      {
        name: 'slow',
        for: '1h',
        cordon: { shouldCordon: true },
        match: { all: [{ kind: 'HealthEvent', expression: 'event.isFatal' }] },
      },
    ];
    expect(owed({ policy: policyOf({ quarantine: { ruleSets } }) }).faults).toHaveLength(1);
  });

  it('though they have dealt with its last occurrence', () => {
    const earlier = reportOf('earlier', fault({ generatedTimestamp: at(-100) }), {
      quarantine: 'open',
      isSettled: true,
    });
    const ledger = ledgerOf(earlier.event, healthy({ generatedTimestamp: at(-90) }), fault());
    expect(owed({ ledger }, [earlier]).faults).toHaveLength(1);
  });
});

describe('a fault is not passed on', () => {
  it('that has had its repair', () => {
    const { ledger } = adopted(theirNode(noted()), [reboot(at(-30), { completionTime: at(-20) })]);
    const orders = ledger.orders.map((request) => finish(request, 'succeeded', undefined, NOW));
    for (const node of [theirNode(), gpuNode()])
      expect(owed({ node, ledger: { ...ledger, orders } })).toMatchObject({ faults: [], repaired: [{}] });
  });

  it.each([
    ['while they were stopped', theirNode({}, {})],
    ['as they have noted', gpuNode({ annotations: { quarantinedNodeUncordonedManually: 'True' } })],
  ])('whose node a person has uncordoned since, %s, unless it is reported again', (_when, node) => {
    const ledger = { ...adopted(theirNode()).ledger, handedBackAt: NOW };
    expect(owed({ node, ledger }).faults).toEqual([]);
    expect(owed({ node, ledger: fold(ledger, [fault({ generatedTimestamp: at(1) })], []) }).faults).toHaveLength(1);
  });

  it('that is silenced, but it is named', () => {
    const silences = [{ id: 's', selector: '', until: NOW + 1000, by: 'sam', at: NOW, reason: '' }];
    expect(owed({ controls: { pauses: [], silences } })).toMatchObject({ faults: [], silenced: [{}] });
  });

  it.each([
    ['on hold', { ledger: { ...ledgerOf(fault()), hold: { ticket: 'T-1', by: 'sam' } } }],
    ['opted out', { node: gpuNode({ labels: { 'lazaret.dev/managed': 'false' } }) }],
    ['that matches no rule', { ledger: ledgerOf(fault({ isFatal: false })) }],
  ])('%s', (_which, fields) => {
    expect(owed(fields).faults).toEqual([]);
  });

  it("that is Lazaret's own, but it is named", () => {
    const ledger = raise(ledgerOf(), 'VerificationFailed', 'reboot', 'a test', NOW);
    expect(owed({ ledger })).toMatchObject({ faults: [], unknowable: [{}] });
  });
});

describe('a recovery in the gap', () => {
  const on = (devices: string) => fault({ entitiesImpacted: entities(devices) });
  function clears(
    listed: HealthEvent[],
    events: HealthEvent[],
    handedBackAt: number | undefined,
    enforceSelector = '',
  ) {
    const node = theirNode({ quarantineHealthEvent: listed.map(toWire) });
    return owed({
      node,
      policy: policyOf({ enforceSelector }),
      ledger: { ...ledgerOf(...listed, ...events), handedBackAt },
    }).clears;
  }

  it('is passed on for the fault that has cleared', () => {
    expect(clears([on('GPU:0'), on('GPU:1')], [healthy({ entitiesImpacted: entities('GPU:0') })], NOW)).toMatchObject([
      { isHealthy: true, checkName: 'GpuXidError', entitiesImpacted: entities('GPU:0') },
    ]);
  });

  it('is not, where they would take it for the end of a fault that stands', () => {
    const [first, second] = [on('NIC:a PORT:1'), on('NIC:b PORT:1')];
    expect(clears([first, second], [healthy({ entitiesImpacted: first.entitiesImpacted })], NOW)).toEqual([]);
    expect(clears([fault()], [healthy(), fault({ generatedTimestamp: at(1) })], NOW)).toEqual([]);
  });

  it('is passed on for a node that was never adopted, unless their modules have kept it all along', () => {
    expect(clears([fault()], [healthy()], undefined)).toHaveLength(1);
    for (const handedBackAt of [undefined, NOW - 120_000])
      expect(clears([fault()], [healthy()], handedBackAt, 'lazaret.dev/adopted=true')).toEqual([]);
  });

  it.each([{ quarantineOverrides: { skip: true, force: false } }, { generatedTimestamp: at(-200_000) }])(
    'is not made up for a fault that Lazaret never took in: %j',
    (fields) => expect(clears([fault(fields)], [], NOW)).toEqual([]),
  );
});
