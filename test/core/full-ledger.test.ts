import { describe, expect, test } from 'vitest';
import type { HealthEvent } from '../../core/event.js';
import { fold } from '../../core/faults/fold.js';
import { rankUnder } from '../../core/faults/rank.js';
import { changesBetween } from '../../core/history.js';
import { emptyLedger, type Ledger } from '../../core/ledger.js';
import { at, entities, fault, healthy, NOW, policyOf } from './support.js';

const ruleSet = (name: string, settings: object) => ({
  name,
  match: { all: [{ kind: 'HealthEvent', expression: `event.message == '${name}'` }] },
  ...settings,
});
const { ruleSets } = policyOf({
  quarantine: {
    ruleSets: [ruleSet('cordons', { cordon: { shouldCordon: true } }), ruleSet('taints', { taint: { key: 'slow' } })],
  },
}).quarantine;
const folded = (ledger: Ledger, events: HealthEvent[]) => fold(ledger, events, [], rankUnder(ruleSets));
const many = (count: number, fields: Partial<HealthEvent>) =>
  Array.from({ length: count }, (_, index) => fault({ errorCode: [`noise-${index}`], ...fields }));
const WARNING = { isFatal: false, recommendedAction: 'NONE' } as const;

describe.each([
  ['warnings that match no rule', many(1100, WARNING)],
  ['very large ones', many(50, { ...WARNING, message: 'x'.repeat(60_000) })],
  ['fatal faults that match no rule', many(1100, {})],
  ['faults that only taint', many(1100, { message: 'taints' })],
])('a ledger that is full of %s', (_name, noise) => {
  const full = folded(emptyLedger('n1'), noise);
  const on = { errorCode: ['79'], entitiesImpacted: entities('GPU:0') };
  const real = fault({ ...WARNING, ...on, message: 'cordons', metadata: { dump: 'x'.repeat(61_000) } });
  const faulty = folded(full, [real, ...noise]);
  const cordoning = ({ faults }: Ledger) => faults.filter(({ event }) => event.message === 'cordons');

  test('has room for a fault that cordons, which its own healthy event clears', () => {
    expect(cordoning(faulty)).toEqual([expect.not.objectContaining({ overflow: true })]);
    expect(cordoning(folded(faulty, [healthy(on)]))).toEqual([]);
    expect(faulty.faults.length).toBeLessThanOrEqual(1001);
  });

  test('does not call it a clear that another fault has made room', () => {
    expect(changesBetween(full, faulty, NOW).map(({ kind }) => kind)).toEqual(['dropped', 'fault']);
  });
});

test("the work on an event's entities does not grow with its codes", () => {
  function looksAtEntities(codes: number) {
    let looks = 0;
    const counted = () => [
      {
        entityType: 'GPU',
        get entityValue() {
          return (looks++, '0');
        },
      },
    ];
    const errorCode = Array.from({ length: codes }, (_, index) => String(index));
    const events = ['a', 'b'].map((message) => fault({ errorCode, message, entitiesImpacted: counted() }));
    const ledger = fold(
      emptyLedger('n1'),
      [healthy({ entitiesImpacted: entities('GPU:1'), generatedTimestamp: at(0) }), ...events],
      [],
    );
    expect(ledger.faults).toHaveLength(codes);
    return looks;
  }
  expect(looksAtEntities(256)).toBe(looksAtEntities(1));
});
