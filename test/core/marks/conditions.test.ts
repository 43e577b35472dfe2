import { describe, expect, it } from 'vitest';
import type { Node } from '../../../core/kubernetes.js';
import type { Fault } from '../../../core/ledger.js';
import { claimConditions, conditionChanges } from '../../../core/marks/conditions.js';
import { faultEvents } from '../../../core/marks/kube-events.js';
import { at, entities, fault, gpuNode, healthy, ledgerOf, NOW } from '../support.js';

describe('conditions and Events', () => {
  const changes = (node: Node, faults: Fault[], watched: string[], now: number) =>
    conditionChanges(claimConditions({ ...ledgerOf(), faults }, node, watched), node, now);
  const many = (fields: (index: number) => object) =>
    ledgerOf(...Array.from({ length: 200 }, (_, index) => fault({ message: 'x'.repeat(2000), ...fields(index) })))
      .faults;

  it('are bounded in number and size', () => {
    expect(
      changes(
        gpuNode(),
        many((index) => ({ checkName: `C${index}` })),
        [],
        NOW,
      ),
    ).toHaveLength(64);
    const onEachGpu = many((gpu) => ({ entitiesImpacted: entities(`GPU:${gpu}`), generatedTimestamp: at(gpu) }));
    expect(changes(gpuNode(), onEachGpu, [], NOW).map(({ message }) => message?.length)).toEqual([1024]);
    const notices = faultEvents(gpuNode(), onEachGpu);
    expect([notices.length, notices[0]?.message]).toEqual([10, expect.stringMatching(/^GPU:199 /)]);
  });

  it.each(['Ready', 'DiskPressure', 'Foreign', 'Watched', 'no valid type'])(
    'show the check %j as an Event',
    (checkName) => {
      const node = gpuNode({ conditions: [{ type: 'Foreign', status: 'False', reason: 'AllWell' }] });
      const { faults } = ledgerOf(fault({ checkName }));
      expect([changes(node, faults, ['Watched'], NOW), faultEvents(node, faults).length]).toEqual([[], 1]);
    },
  );

  it('are not written twice', () => {
    const ledger = claimConditions(ledgerOf(fault()), gpuNode(), []);
    const node = gpuNode({ conditions: conditionChanges(ledger, gpuNode(), NOW) });
    expect([conditionChanges(ledger, node, NOW + 1000), faultEvents(node, ledger.faults)]).toEqual([[], []]);
  });

  it('make one Event of a fault that flaps', () => {
    const occasion = (second: number) =>
      faultEvents(
        gpuNode(),
        ledgerOf(healthy({ generatedTimestamp: at(second) }), fault({ generatedTimestamp: at(second) })).faults,
      )[0]?.occasion;
    expect(new Set([1, 20, 599, 600].map(occasion)).size).toBe(2);
  });
});
