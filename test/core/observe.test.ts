import { describe, expect, it } from 'vitest';
import { closeEpisode } from '../../core/commands.js';
import type { HealthEvent } from '../../core/event.js';
import { explainEvent } from '../../core/explain.js';
import { fold } from '../../core/faults/fold.js';
import { RECORD_ANNOTATION } from '../../core/marks/record.js';
import type { Snapshot } from '../../core/situation.js';
import {
  at,
  decide,
  snapshotOf,
  fault,
  gpuNode,
  healthy,
  ledgerOf,
  NOW,
  policyOf,
  type NodeFields,
} from './support.js';

const MINUTE = 60_000;
const cordon = { shouldCordon: true };
const minute = (minutes: number) => ({ generatedTimestamp: at(minutes * 60) });
const onFatal = (settings: object) => ({
  quarantine: {
    ruleSets: [{ name: 'fatal', match: { all: [{ kind: 'HealthEvent', expression: 'event.isFatal' }] }, ...settings }],
  },
});

describe('a rule set with for: 10m', () => {
  const policy = policyOf(onFatal({ cordon, for: '10m' }));
  const code = (errorCode: string, minutes: number) => ({ errorCode: [errorCode], ...minute(minutes) });

  /** Looks after each event, and returns the minute in which the rule set is due to act. */
  function dueAfter(events: HealthEvent[]) {
    const last = events.reduce(
      (snapshot: Snapshot & { step?: { until?: number } }, event) =>
        decide({ ...snapshot, ledger: fold(snapshot.ledger, [event], []), now: Date.parse(event.generatedTimestamp) }),
      snapshotOf({ ledger: ledgerOf(), policy }),
    );
    return (last.step!.until! - NOW) / MINUTE;
  }

  it.each<[string, HealthEvent[], number]>([
    ['codes that alternate', [0, 1, 2, 3, 4, 5].map((time) => fault(code(String(time % 2), time))), 10],
    ['faults that overlap', [fault(code('a', 0)), fault(code('b', 2)), healthy(code('a', 3))], 10],
    ['an action that changes', [fault(minute(0)), fault({ ...minute(4), recommendedAction: 'REPLACE_VM' })], 10],
    ['a recovery in between', [fault(minute(0)), healthy(minute(3)), fault(minute(4))], 14],
    ['a warning that turns fatal', [fault({ ...minute(-60), isFatal: false }), fault(minute(1)), fault(minute(2))], 11],
  ])('is due as it should be after %s', (_name, events, due) => expect(dueAfter(events)).toBe(due));

  it('counts its faults from then on, and a forced one at once', () => {
    const counting = (event: HealthEvent, now: number) =>
      decide(snapshotOf({ ledger: ledgerOf(event), policy, now })).findings.counting.length;
    expect([10 * MINUTE - 1, 10 * MINUTE].map((wait) => counting(fault(minute(0)), NOW + wait))).toEqual([0, 1]);
    expect(counting(fault({ quarantineOverrides: { force: true, skip: false } }), NOW)).toBe(1);
  });
});

describe('faults belong to a machine', () => {
  const bornAt = (seconds: number) => gpuNode({ uid: 'new', creationTimestamp: `${at(seconds).slice(0, 19)}Z` });

  it('so those from before its creation do not count', () => {
    expect(decide(snapshotOf({ node: bornAt(-59) })).ledger.faults).toEqual([]);
    expect(decide(snapshotOf({ node: bornAt(-60) })).ledger.faults).toHaveLength(1);
  });

  it('also if its successor is created within the same second', () => {
    const old = decide(snapshotOf({ ledger: ledgerOf(fault({ generatedTimestamp: at(0.1) })), now: NOW + 200 }));
    const ledger = fold(old.ledger, [fault({ checkName: 'Own', generatedTimestamp: at(0.9) })], []);
    const next = decide({ ...old, ledger, node: bornAt(0), now: NOW + 1000 });
    expect(next.step).toMatchObject({ kind: 'close', outcome: 'node-gone' });
    expect(next.ledger.faults.map(({ event }) => event.checkName)).toEqual(['Own']);
  });

  it('and so does a hold, also on a machine whose arrival nobody had reason to notice', () => {
    const hold = { ticket: 'RMA-1', by: 'ops' };
    const held = decide(snapshotOf({ ledger: { ...ledgerOf(), hold } }));
    expect(decide({ ...held, node: bornAt(0) }).ledger.hold).toBeUndefined();

    const well = decide(snapshotOf({ ledger: ledgerOf() }));
    const successor = decide({ ...well, ledger: { ...well.ledger, hold }, node: bornAt(0) });
    expect(successor).toMatchObject({ ledger: { hold }, step: { kind: 'quarantine' } });
  });

  it.each([
    [9, false],
    [11, true],
  ])('in an open episode, a hold set at second %i is for a successor of second 10: %s', (second, kept) => {
    const old = decide(snapshotOf());
    const hold = { ticket: 'RMA-1', by: 'ops', at: NOW + second * 1000 };
    const next = decide({ ...old, ledger: { ...old.ledger, hold }, node: bornAt(10), now: NOW + MINUTE });
    expect(next.step).toMatchObject({ kind: 'close', outcome: 'node-gone' });
    const { step } = decide({ ...next, ledger: closeEpisode(next.ledger, 'node-gone', next.now) });
    expect(step.kind).toBe(kept ? 'quarantine' : 'finish');
  });
});

describe('Node conditions', () => {
  const policy = policyOf({ conditions: [{ type: 'Ready', status: 'Unknown', for: '0s' }] });
  const ready = (status: string) => gpuNode({ conditions: [{ type: 'Ready', status }] });

  it('are faults until they are well, not until they change', () => {
    const unknown = decide(snapshotOf({ ledger: ledgerOf(), node: ready('Unknown'), policy }));
    const counting = (status: string) => decide({ ...unknown, node: ready(status) }).findings.counting.length;
    expect(['Unknown', 'False', 'True'].map(counting)).toEqual([1, 1, 0]);
  });
});

describe('standing aside', () => {
  const theirs = { annotations: { quarantineHealthEvent: '[]' } };

  it.each<[NodeFields, object, string, string]>([
    [{ labels: { 'lazaret.dev/managed': 'False' } }, {}, 'opted-out', 'lazaret.dev/managed=false'],
    [{ labels: { 'k8saas.nvidia.com/ManagedByNVSentinel': 'false' } }, {}, 'opted-out', 'ManagedByNVSentinel'],
    [{ labels: { 'nvsentinel.dgxc.nvidia.com/managed': 'false' } }, { dryRun: true }, 'opted-out', 'nvsentinel'],
    [{}, { dryRun: true }, 'held', 'would cordon, drain, reboot for GpuXidError'],
    [{}, { dryRun: true, ...onFatal({ label: { key: 'a', value: 'b' } }) }, 'held', 'would label a=b for'],
    [{}, { enforceSelector: 'pool=a' }, 'held', 'would cordon'],
    [{ annotations: { [RECORD_ANNOTATION]: '{"format":2}' } }, {}, 'needs-attention', 'from a newer release'],
    [theirs, {}, 'needs-attention', 'NVSentinel'],
    [theirs, { dryRun: true }, 'held', 'would cordon'],
  ])('%j under %j is %s', (fields, settings, phase, text) => {
    expect(decide(snapshotOf({ node: gpuNode(fields), policy: policyOf(settings) })).step).toMatchObject({
      kind: 'wait',
      explanation: { phase, waitingFor: expect.stringContaining(text) },
    });
  });

  it('in a dry run promises no drain that the event skips', () => {
    const ledger = ledgerOf(fault({ drainOverrides: { force: false, skip: true } }));
    const { step } = decide(snapshotOf({ ledger, policy: policyOf({ dryRun: true }) }));
    expect(step.explanation?.waitingFor).toContain('would cordon, reboot for');
  });

  it.each([true, false])('reports a node that NVSentinel holds, with no fault known and dryRun %s', (dryRun) => {
    const held = decide(snapshotOf({ ledger: ledgerOf(), node: gpuNode(theirs), policy: policyOf({ dryRun }) }));
    expect(held.step.explanation?.remedy).toContain('lazaret adopt');
    expect(decide({ ...held, node: gpuNode() }).step).toMatchObject({ kind: 'close', outcome: 'no-action' });
  });

  it('is not something that a rule set may bring about', () => {
    const label = { key: 'lazaret.dev/managed', value: 'false' };
    expect(() => policyOf(onFatal({ cordon, label }))).toThrow('ruleSets[0].label.key: is a key of skipNodeLabels');
  });
});

describe('explaining an event', () => {
  it.each<[Partial<HealthEvent>, object, string]>([
    [{ isFatal: false }, {}, 'No rule set matches'],
    [{ isHealthy: true }, {}, 'It would clear'],
    [{ processingStrategy: 'STORE_ONLY' }, {}, 'only be recorded (STORE_ONLY)'],
    [{ quarantineOverrides: { force: false, skip: true } }, {}, 'only be recorded (quarantineOverrides.skip)'],
    [{ isFatal: false, quarantineOverrides: { force: true, skip: false } }, {}, 'a cordon, forced'],
    [minute(-2000), {}, 'the Node was created after it'],
    [{ recommendedAction: 'CONTACT_SUPPORT' }, {}, 'CONTACT_SUPPORT has no ladder'],
    [{}, onFatal({ taint: { key: 't' } }), 'the taint t=:NoSchedule. With no cordon'],
    [{}, onFatal({ cordon, for: '90s' }), 'acts only after 1m30s'],
    [{}, { dryRun: true }, 'wait for dry run to end'],
  ])('with %j under %j says "%s"', (fields, settings, text) => {
    expect(explainEvent(fault(fields), gpuNode(), policyOf(settings)).outcome.join(' ')).toContain(text);
  });
});
