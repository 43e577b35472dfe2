import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { explainEvent } from '../../../core/explain.js';
import { fold } from '../../../core/faults/fold.js';
import { changesBetween } from '../../../core/history.js';
import type { Node, Taint } from '../../../core/kubernetes.js';
import { labelValue, NVSENTINEL } from '../../../core/marks/nvsentinel.js';
import { RECORD_ANNOTATION } from '../../../core/marks/record.js';
import { isLabelValue } from '../../../core/selector.js';
import type { Snapshot } from '../../../core/situation.js';
import { at, decide, entities, snapshotOf, fault, gpuNode, ledgerOf, NOW } from '../support.js';
import { cordon, edited, marked, policyWith, settle, taint } from './support.js';

const PREFIX = 'k8saas.nvidia.com/';

describe('the marks', () => {
  it("are NVSentinel's, for its janitor and dashboards", () => {
    const { metadata } = marked({ A: { cordon, taint: taint('t', 'x'), label: { key: 'l', value: 'v' } } }).node;
    expect(metadata.labels).toMatchObject({
      l: 'v',
      [`${PREFIX}cordon-by`]: 'Lazaret',
      [`${PREFIX}cordon-reason`]: 'A',
      [`${PREFIX}cordon-timestamp`]: '2026-01-02T10-00-00Z',
      'dgxc.nvidia.com/nvsentinel-state': 'quarantined',
    });
    const json = (key: string) => JSON.parse(metadata.annotations![key]!);
    expect(metadata.annotations?.quarantineHealthEventIsCordoned).toBe('True');
    expect(json('quarantineHealthEventAppliedTaints')).toEqual([{ ...taint('t', 'x'), preExisting: false }]);
    expect(json('quarantineHealthEventAppliedLabels')).toEqual([{ key: 'l', value: 'v' }]);
    expect(json('quarantineHealthEvent')).toMatchObject([
      { checkName: 'A', recommendedAction: 15, generatedTimestamp: { seconds: NOW / 1000 - 60 } },
    ]);
  });

  it.each([
    ['the higher priority picks the effect', [taint('t', 'x', 'NoExecute'), 5], [taint('t', 'x'), 1], [0]],
    ['the higher priority picks the value', [taint('t', 'x'), 5], [taint('t', 'y'), 1], [0]],
    ['the later set wins a tie', [taint('t', 'x', 'NoExecute'), 0], [taint('t', 'x'), 0], [1]],
    ['different keys do not compete', [taint('t', 'x'), 5], [taint('u', 'x'), 1], [0, 1]],
  ] as const)('rank taints and labels: %s', (_name, first, second, winners) => {
    const set = ([wanted, priority]: readonly [Taint, number], value: string) => {
      return { taint: wanted, priority, label: { key: 'l', value } };
    };
    const { spec, metadata } = marked({ A: set(first, '0'), B: set(second, '1') }).node;
    expect(spec).toEqual({ taints: winners.map((index) => [first, second][index]![0]) });
    expect(metadata.labels?.l).toBe(String(winners[0]));
  });

  it('never replace a taint or label that has another value', () => {
    const theirs = gpuNode({ labels: { l: 'theirs' }, spec: { taints: [taint('t', 'theirs')] } });
    const { node } = marked({ A: { cordon, taint: taint('t', 'x'), label: { key: 'l', value: 'v' } } }, theirs);
    expect([node.spec.taints, node.metadata.labels?.l]).toEqual([theirs.spec.taints, 'theirs']);
  });

  it('take over a cordon that its owner lifts', () => {
    const situation = marked({ A: { cordon } }, gpuNode({ spec: { unschedulable: true } }));
    const { node, ledger } = settle({ ...situation, node: edited(situation.node, { unschedulable: null }) });
    expect([node?.spec.unschedulable, ledger.episode?.ending]).toEqual([true, undefined]);
  });

  it('cost no patch for a repeat', () => {
    const situation = marked({ A: { cordon } });
    const ledger = fold(situation.ledger, [fault({ checkName: 'A', generatedTimestamp: at(5), message: 'again' })], []);
    expect(settle({ ...situation, ledger, now: NOW + 9000 }).node).toBe(situation.node);
  });

  it('stay small under a thousand long faults', () => {
    const events = Array.from({ length: 1000 }, (_, gpu) =>
      fault({ entitiesImpacted: entities(`GPU:${gpu}`), message: 'x'.repeat(1000) }),
    );
    const { node } = settle(snapshotOf({ ledger: ledgerOf(...events) }));
    expect(node?.spec.unschedulable).toBe(true);
    expect(JSON.stringify(node?.metadata.annotations).length).toBeLessThan(48_000);
  });

  it('make a valid label value of any text', () => {
    const text = fc.string({ unit: fc.constantFrom(...'a9-_./ \né💥'), maxLength: 100, size: 'max' });
    fc.assert(
      fc.property(text, (written) => isLabelValue(labelValue(written))),
      { seed: 1, numRuns: 300 },
    );
  });
});

describe('a mark whose place is taken', () => {
  const sets = {
    A: { cordon, taint: taint('t', 'x'), label: { key: 'l', value: 'v' } },
    B: { taint: taint('u', 'x'), label: { key: 'm', value: 'v' } },
  };
  const nodeWith = (taintValue: string, labelValue: string) =>
    gpuNode({ labels: { l: labelValue }, spec: { taints: [taint('t', taintValue)] } });
  const listed = ({ metadata }: Node) =>
    [NVSENTINEL.taints, NVSENTINEL.labels].map((key) => JSON.parse(metadata.annotations?.[key] ?? '[]'));
  const warnings = (before: Snapshot['ledger'], after: Snapshot['ledger']) =>
    changesBetween(before, after, NOW).flatMap(({ kind, text }) => (kind === 'warning' ? text : []));
  const taken = (what: string) => `the ${what} was not set, because the Node already has it with another value`;

  it('by another value is not listed as applied, and makes one warning', () => {
    const situation = marked(sets, nodeWith('theirs', 'theirs'));
    expect(listed(situation.node)).toEqual([[{ ...taint('u', 'x'), preExisting: false }], [{ key: 'm', value: 'v' }]]);
    expect(warnings(ledgerOf(), situation.ledger)).toEqual([taken('taint t:NoSchedule'), taken('label l')]);
    const later = settle({ ...situation, now: NOW + 5000 });
    expect([later.node, warnings(situation.ledger, later.ledger)]).toEqual([situation.node, []]);
  });

  it('by the same value makes no warning, and is nothing that NVSentinel would remove', () => {
    const { node, ledger } = marked({ A: sets.A }, nodeWith('x', 'v'));
    expect(listed(node)).toEqual([[{ ...taint('t', 'x'), preExisting: true }], []]);
    expect(warnings(ledgerOf(), ledger)).toEqual([]);
  });

  it('is set and listed once the place is free', () => {
    const situation = marked({ A: sets.A }, nodeWith('theirs', 'theirs'));
    const { node, ledger } = settle({ ...situation, node: edited(situation.node, { taints: null }, { l: null }) });
    expect(listed(node!)).toEqual([[{ ...taint('t', 'x'), preExisting: false }], [{ key: 'l', value: 'v' }]]);
    expect([node?.spec.taints, ledger.episode?.clashes]).toEqual([[taint('t', 'x')], undefined]);
  });

  it('later, by someone who changes our value, leaves the list', () => {
    const situation = marked({ A: sets.A });
    const { node, ledger } = settle({ ...situation, node: edited(situation.node, {}, { l: 'theirs' }) });
    expect([listed(node!)[1], warnings(situation.ledger, ledger)]).toEqual([[], [taken('label l')]]);
  });

  it('can be the annotation that keeps Karpenter off the node', () => {
    const annotations = { 'karpenter.sh/do-not-disrupt': 'false' };
    const { ledger } = marked({ A: { cordon } }, gpuNode({ labels: { 'karpenter.sh/nodepool': 'p' }, annotations }));
    expect(warnings(ledgerOf(), ledger)).toEqual([taken('annotation karpenter.sh/do-not-disrupt')]);
  });

  it('is promised neither by a dry run nor by an explanation', () => {
    const [event, node, policy] = [fault({ checkName: 'A' }), nodeWith('theirs', 'theirs'), policyWith(sets)];
    const { step } = decide(snapshotOf({ ledger: ledgerOf(event), node, policy: { ...policy, dryRun: true } }));
    expect(step.explanation?.waitingFor).toContain('would cordon, drain, reboot for');
    expect(explainEvent(event, node, policy).outcome.slice(0, 3)).toEqual([
      'The node would get a cordon.',
      'It would not get the taint t=x:NoSchedule, which it has with another value.',
      'It would not get the label l=v, which it has with another value.',
    ]);
  });
});

describe('quarantine and release', () => {
  const sets = {
    A: { cordon, taint: taint('t', 'x'), label: { key: 'l', value: 'x' } },
    B: { taint: taint('t', 'x', 'NoExecute'), priority: 1 },
    C: { cordon, taint: taint('u', 'x'), label: { key: 'constructor', value: 'x' } },
  };
  const policy = policyWith(sets);
  const theirValue = fc.constantFrom('theirs', 'other');
  const labelKey = fc.constantFrom('l', 'constructor', 'zone', `${PREFIX}cordon-by`, NVSENTINEL.stateLabel);
  const annotationKey = fc.constantFrom('note', 'karpenter.sh/do-not-disrupt', NVSENTINEL.cordoned);
  const anyNode = fc.record({
    labels: fc.dictionary(fc.oneof(labelKey, fc.constant('karpenter.sh/nodepool')), fc.constantFrom('x', 'theirs')),
    annotations: fc.dictionary(annotationKey, fc.constantFrom('true', 'True', 'theirs')),
    unschedulable: fc.boolean(),
    taints: fc.subarray([taint('t', 'x'), taint('t', 'y', 'NoExecute'), taint('u', 'y'), taint('v', 'x')]),
  });
  const anyChange = fc.oneof(
    fc.record({ checkName: fc.constantFrom(...Object.keys(sets)), isHealthy: fc.boolean() }),
    fc.record({
      labels: fc.dictionary(labelKey, fc.option(theirValue), { maxKeys: 2 }),
      annotations: fc.dictionary(annotationKey, fc.option(theirValue), { maxKeys: 1 }),
      toggled: fc.constantFrom(taint('v', 'x'), taint('w', 'x')),
    }),
  );

  it('return any Node to what other writers have made of it', () => {
    const ending = Object.keys(sets).map((checkName) => ({ checkName, isHealthy: true }));
    const property = fc.property(anyNode, fc.array(anyChange, { size: 'medium', maxLength: 12 }), (start, changes) => {
      const { labels, annotations, unschedulable, taints } = start;
      let undisturbed = edited(gpuNode(), { unschedulable: unschedulable || null, taints }, labels, annotations);
      let snapshot = snapshotOf({ ledger: ledgerOf(), node: undisturbed, policy });

      for (const [second, change] of [{ checkName: 'A', isHealthy: false }, ...changes, ...ending].entries()) {
        if ('checkName' in change) {
          snapshot.ledger = fold(snapshot.ledger, [fault({ ...change, generatedTimestamp: at(second - 60) })], []);
        } else {
          const write = (node: Node) => {
            const others = node.spec.taints?.filter(({ key }) => key !== change.toggled.key) ?? [];
            const had = others.length < (node.spec.taints?.length ?? 0);
            return edited(
              node,
              { taints: had ? others : [...others, change.toggled] },
              change.labels,
              change.annotations,
            );
          };
          [undisturbed, snapshot.node] = [write(undisturbed), write(snapshot.node!)];
        }
        snapshot = settle(snapshot);
        if (second === 0) expect(snapshot.node?.metadata.annotations).toHaveProperty([RECORD_ANNOTATION]);
      }

      const parts = ({ metadata, spec }: Node) => [
        metadata.labels,
        metadata.annotations,
        spec.unschedulable,
        spec.taints ?? [],
      ];
      expect(parts(snapshot.node!)).toEqual(parts(undisturbed));
    });
    fc.assert(property, { seed: 1, numRuns: 150 });
  });
});
