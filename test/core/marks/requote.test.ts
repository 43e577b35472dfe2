import { describe, expect, it } from 'vitest';
import { fold } from '../../../core/faults/fold.js';
import { isReworded } from '../../../core/marks/conditions.js';
import { NVSENTINEL } from '../../../core/marks/nvsentinel.js';
import { requotePatch } from '../../../core/marks/patch.js';
import { slim } from '../../../platform/kube/node-cache.js';
import { at, fault, healthy, ledgerOf, patched } from '../support.js';
import { cordon, edited, marked, settle } from './support.js';

describe('a repeat with a new message', () => {
  const situation = marked({ A: { cordon }, B: { cordon } });
  const after = (...reports: object[]) =>
    fold(
      situation.ledger,
      reports.map((fields) => fault({ checkName: 'A', generatedTimestamp: at(5), ...fields })),
      [],
    );

  it('is quoted by a patch that wakes no workflow, and that the workflow leaves alone', () => {
    const ledger = after({ message: 'again' });
    const node = patched(situation.node, requotePatch(situation.node, ledger.faults)!);
    expect(JSON.parse(node.metadata.annotations![NVSENTINEL.events]!)).toContainEqual(
      expect.objectContaining({ checkName: 'A', message: 'again' }),
    );
    expect(slim(node).outline).toBe(slim(situation.node).outline);
    expect([settle({ ...situation, ledger, node }).node, requotePatch(node, ledger.faults)]).toEqual([node, undefined]);
    const cleared = fold(
      ledger,
      ['A', 'B'].map((checkName) => healthy({ checkName, generatedTimestamp: at(6) })),
      [],
    );
    expect(settle({ ...situation, ledger: cleared, node }).node?.metadata.annotations).toEqual({});
  });

  it('adds no fault to the annotation, and removes none', () => {
    expect(requotePatch(situation.node, after({ errorCode: ['new'] }).faults)).toBeUndefined();
    expect(
      requotePatch(situation.node, after({ message: 'again' }, { checkName: 'B', isHealthy: true }).faults),
    ).toBeUndefined();
  });

  it("does not replace another writer's annotation", () => {
    const node = edited(situation.node, {}, {}, { [NVSENTINEL.events]: '[]' });
    expect(requotePatch(node, after({ message: 'again' }).faults)).toBeUndefined();
  });

  it('matters only if the Node can show it', () => {
    const changes = [
      { message: 'again' },
      { recommendedAction: 'REPLACE_VM' },
      {},
      { message: 'late', generatedTimestamp: at(-61) },
    ];
    expect(changes.map((fields) => isReworded(situation.ledger, after(fields)))).toEqual([true, true, false, false]);
    const warning = (message: string) => ledgerOf(fault({ isFatal: false, message }));
    expect(isReworded(warning('71 C'), warning('72 C'))).toBe(false);
  });
});
