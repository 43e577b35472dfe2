import { describe, expect, it } from 'vitest';
import type { HealthEvent } from '../../core/event.js';
import { suspectSignatures } from '../../core/faults/findings.js';
import { dismiss, fold } from '../../core/faults/fold.js';
import type { Situation } from '../../core/situation.js';
import { at, decide, fault, healthy, ledgerOf, NOW, permitted, policyOf, settleMarks, snapshotOf } from './support.js';

const warning = (seconds: number) =>
  fault({ isFatal: false, recommendedAction: 'NONE', generatedTimestamp: at(seconds) });
const quarantinedFor = (event: HealthEvent, policy = policyOf()) =>
  settleMarks(permitted(decide(snapshotOf({ ledger: ledgerOf(event), policy }))));
const after = (before: Situation, ...events: HealthEvent[]) =>
  settleMarks({ ...before, ledger: fold(before.ledger, events, []) });
const cordoningOn = (expression: string, lasting = '0s') => {
  const match = { all: [{ kind: 'HealthEvent', expression }] };
  return policyOf({ quarantine: { ruleSets: [{ name: 'r', match, for: lasting, cordon: { shouldCordon: true } }] } });
};

describe('a milder report of the same fault', () => {
  it.each<[string, HealthEvent, HealthEvent]>([
    ['a warning after a fatal one', fault(), warning(-1)],
    ['one that asks for nothing', fault(), { ...warning(-1), isFatal: true }],
    ['one that is not forced', { ...warning(-60), quarantineOverrides: { force: true, skip: false } }, warning(-1)],
  ])('changes no decision: %s', (_name, grave, mild) => {
    const before = quarantinedFor(grave);
    const { node, step, ledger } = after(before, mild);
    expect(node?.spec.unschedulable).toBe(true);
    expect(step).toEqual(before.step);
    expect(ledger.faults).toMatchObject([{ event: grave, sightings: [at(-60)] }]);
  });

  it('wakes no workflow if no rule matches it', () => {
    const signatures = (...events: HealthEvent[]) => [...suspectSignatures(ledgerOf(...events), policyOf()).keys()];
    expect(signatures(fault(), warning(-1))).toEqual(signatures(fault()));
  });

  it('is what a clear between the two leaves', () => {
    const { node, ledger } = after(quarantinedFor(fault()), warning(-1), healthy({ generatedTimestamp: at(-30) }));
    expect(ledger.faults).toEqual(ledgerOf(warning(-1)).faults);
    expect(node?.spec.unschedulable).toBeFalsy();
  });

  it('goes with a dismissal', () => {
    const ledger = ledgerOf(fault(), warning(-1));
    expect(fold(dismiss(ledger, ledger.faults), [warning(-1)], []).faults).toEqual([]);
  });

  it('neither restarts nor shortens the time that a rule set waits', () => {
    const ledger = ledgerOf(warning(-500), fault(), warning(-30), fault({ generatedTimestamp: at(-10) }));
    const { findings } = decide(snapshotOf({ ledger, policy: cordoningOn('event.isFatal', '2m') }));
    expect(findings.pending?.until).toBe(NOW + 60_000);
  });
});

it('a graver report does not end the match of a milder one', () => {
  const before = quarantinedFor(warning(-90), cordoningOn('!event.isFatal'));
  expect(after(before, fault()).node?.spec.unschedulable).toBe(true);
});
