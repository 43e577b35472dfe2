import { describe, expect, it } from 'vitest';
import { fold } from '../../../core/faults/fold.js';
import { NVSENTINEL } from '../../../core/marks/nvsentinel.js';
import { at, decide, fault } from '../support.js';
import { cordon, edited, marked, settle, taint } from './support.js';

describe('an override', () => {
  const situation = marked({ A: { cordon, taint: taint('t', 'x') } });

  it.each([
    [{ unschedulable: null }, {}, NVSENTINEL.uncordoned],
    [{ taints: null }, {}, NVSENTINEL.untainted],
    [{ taints: [taint('t', 'mine')] }, { taints: [taint('t', 'mine')] }, NVSENTINEL.untainted],
  ])('by %j dismisses the faults and leaves %j', (change, spec, note) => {
    const { node, ledger, step } = settle({ ...situation, node: edited(situation.node, change) });
    expect([node?.spec, node?.metadata.annotations, ledger.faults]).toEqual([spec, { [note]: 'True' }, []]);
    expect(step).toMatchObject({ kind: 'close', outcome: 'overridden' });
  });

  it.each([
    [{ unschedulable: null }, { unschedulable: true }],
    [{ taints: null }, { taints: [taint('t', 'x')] }],
  ])('by %j makes the mark theirs, should they put it back before we have let go', (change, restored) => {
    const noticed = decide({ ...situation, node: edited(situation.node, change) });
    expect(settle({ ...noticed, node: edited(noticed.node!, restored) }).node?.spec).toEqual(restored);
  });

  it.each([
    ['dismisses a repeat', [{}], 0],
    ['spares a fault that was not yet on the Node', [{ errorCode: ['new'] }], 1],
    ['spares a fault that has cleared and come back', [{ isHealthy: true }, {}], 1],
  ])('that is noticed late %s', (_name, reports, left) => {
    const events = reports.map((fields, second) =>
      fault({ checkName: 'A', generatedTimestamp: at(second), ...fields }),
    );
    const node = edited(situation.node, { unschedulable: null });
    expect(decide({ ...situation, ledger: fold(situation.ledger, events, []), node }).ledger.faults).toHaveLength(left);
  });
});
