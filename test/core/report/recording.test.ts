import { describe, expect, it } from 'vitest';
import { closeEpisode, hold, release, requestRepair } from '../../../core/commands.js';
import { withStatus } from '../../../core/decision.js';
import { fold } from '../../../core/faults/fold.js';
import type { Node } from '../../../core/kubernetes.js';
import { withEpisode, type Ledger } from '../../../core/ledger.js';
import { observe } from '../../../core/observe.js';
import { explainWait } from '../../../core/reasons/waits.js';
import { hardwareOf, machineOf } from '../../../core/report/hardware.js';
import { noteAct, notePodsRemoved } from '../../../core/report/notes.js';
import { recordOfClosed, recordSoFar } from '../../../core/report/recording.js';
import { MINUTE, Story } from '../repair/story.js';
import { at, decide, entities, fault, gpuNode, ledgerOf, NOW, policyOf, snapshotOf } from '../support.js';

const XID = {
  errorCode: ['79'],
  message: 'NVRM: Xid (PCI:0000:3b:00): 79, GPU has fallen off the bus.',
  entitiesImpacted: entities('GPU_UUID:GPU-1a'),
  metadata: { serial: '1654922', chassis_serial: 'RACK7' },
};
const policy = policyOf({ recovery: { settle: 0 } });

function onlyRecord(story: Story) {
  story.next();
  expect(story.records).toHaveLength(1);
  return story.records[0]!;
}

function withSystem(node: Node, systemUUID: string): Node {
  return { ...node, status: { ...node.status, nodeInfo: { systemUUID } } };
}

describe('the record of an episode', () => {
  it('keeps the fault, the repair and the time out of service after the ledger has forgotten them', () => {
    const story = new Story(policy).fault(XID).carryOut().wait(MINUTE).clear();
    const record = onlyRecord(story);
    expect(story.ledger.faults).toEqual([]);
    expect(record).toMatchObject({
      node: 'n1',
      number: 1,
      kind: 'repair',
      outcome: 'released',
      gpus: 8,
      hardware: ['node:uid-n1', 'gpu:GPU-1a', 'board:1654922'],
      faults: [{ code: '79', message: XID.message, chassisSerial: 'RACK7', at: NOW + 1000, clearedAt: story.now }],
      attempts: [{ action: 'reboot', result: 'succeeded', faults: [record.faults[0]!.id] }],
      outOfService: [{ from: NOW + 1000, until: story.now }],
      drainTook: 0,
      endedAt: story.now,
    });
  });

  const person = { by: 'sre', at: NOW, reason: 'firmware' };
  const onHold = (ledger: Ledger) => hold(ledger, { ticket: 'HW-1', by: 'sre' });
  const offHold = (ledger: Ledger) => hold(ledger, undefined);
  it.each<[string, string, (story: Story) => Story]>([
    ['a fault that ends by itself', 'self-clear', (story) => story.fault().clear()],
    ['a release', 'false-alarm', (story) => story.fault().change((ledger) => release(ledger, ledger.faults))],
    ['an uncordon', 'false-alarm', (story) => story.fault().uncordon()],
    ['a hold of a faulty node', 'repair', (story) => story.fault().change(onHold).clear().change(offHold)],
    ['a hold of a healthy node', 'planned', (story) => story.change(onHold).wait(MINUTE).change(offHold)],
    [
      'a repair that a person asks for',
      'planned',
      (story) => story.change((ledger) => requestRepair(ledger, 'reboot', person)).carryOut(),
    ],
  ])('calls %s a %s', (_what, kind, tell) => {
    expect(onlyRecord(tell(new Story(policy))).kind).toBe(kind);
  });

  it('is of the machine that has gone, not of its replacement', () => {
    const story = new Story(policy).fault().wait(MINUTE);
    story.node = gpuNode({ uid: 'other', labels: { rack: 'b' } });
    expect(onlyRecord(story)).toMatchObject({ outcome: 'node-gone', machine: { uid: 'uid-n1' } });
    expect(story.records[0]!.labels).toEqual({});
  });

  it('counts no time out of service for a node that only has taints, or is in a dry run', () => {
    const ruleSets = [
      {
        name: 'taint',
        match: { all: [{ kind: 'HealthEvent', expression: 'event.isFatal' }] },
        taint: { key: 'bad', effect: 'NoSchedule' },
      },
    ];
    for (const settings of [{ dryRun: true }, { quarantine: { ruleSets } }]) {
      const story = new Story(policyOf({ ...settings, recovery: { settle: 0 } })).fault().wait(MINUTE).clear();
      expect(onlyRecord(story)).toMatchObject({ outOfService: [], faults: [{ check: 'GpuXidError' }] });
    }
  });

  it('names who acted, also before the episode opened, and nobody from before that', () => {
    const act =
      (what: string, change = (ledger: Ledger) => ledger) =>
      (ledger: Ledger) =>
        noteAct(change(ledger), { at: NOW, by: 'sre', what });
    const story = new Story(policy).change(act('release')).change(act('hold', onHold));
    story.change((ledger) => notePodsRemoved(ledger, ['train/a', 'train/b'])).change(act('unhold', offHold));
    expect(onlyRecord(story)).toMatchObject({ acts: [{ what: 'hold' }, { what: 'unhold' }], podsRemoved: 2 });
    story.fault().clear().next();
    expect(story.records[1]).toMatchObject({ number: 2, acts: [], podsRemoved: 0 });
  });

  it('adds up the time in each phase, and notes a fault that was left to a person', () => {
    const { ledger: opened } = decide(snapshotOf());
    const shown = (ledger: Ledger, code: 'marks' | 'orphaned', minute: number) =>
      withStatus(
        ledger,
        { kind: 'finish', explanation: explainWait('n1', { code }) },
        undefined,
        NOW + minute * MINUTE,
      );
    const ledger = shown(shown(shown(shown(opened, 'marks', 0), 'marks', 1), 'orphaned', 2), 'marks', 7);
    expect(recordSoFar(ledger, NOW + 8 * MINUTE)).toMatchObject({
      phases: { pending: 3 * MINUTE, 'needs-attention': 5 * MINUTE },
      faults: [{ leftToPersonAt: NOW + 2 * MINUTE }],
    });
  });

  it('is made for an episode that version 1 opened, from its requests', () => {
    const story = new Story(policyOf({ recovery: { settle: '5m' } })).fault(XID).carryOut().clear();
    story.change((ledger) => withEpisode(ledger, { notes: undefined })).wait(5 * MINUTE);
    expect(onlyRecord(story)).toMatchObject({
      kind: 'repair',
      faults: [{ check: 'GpuXidError', code: '79', gpu: 'GPU-1a' }],
      outOfService: [{ from: NOW + 1000, until: story.now }],
    });
  });

  it('is made once, by the change that ends the episode', () => {
    const { ledger } = decide(snapshotOf());
    const closed = closeEpisode(ledger, 'no-action', NOW);
    expect(recordOfClosed(ledgerOf(), ledger, NOW)).toBeUndefined();
    expect(recordOfClosed(ledger, ledger, NOW)).toBeUndefined();
    expect(recordOfClosed(ledger, closed, NOW)?.id).toBe(recordSoFar(ledger, NOW)?.id);
    expect(recordOfClosed(closed, closed, NOW)).toBeUndefined();
  });

  it('stays small under a flood, and no repeat changes it', () => {
    const flood = Array.from({ length: 200 }, (_, code) =>
      fault({ errorCode: [String(code)], message: 'x'.repeat(4000) }),
    );
    const { ledger } = observe(snapshotOf({ ledger: ledgerOf(...flood) }));
    expect(JSON.stringify(recordSoFar(ledger, NOW)).length).toBeLessThan(40_000);
    const again = fold(
      ledger,
      flood.map((event) => ({ ...event, generatedTimestamp: at(5) })),
      [],
    );
    expect(observe(snapshotOf({ ledger: again, now: NOW + MINUTE })).ledger.episode).toEqual(ledger.episode);
  });

  it('keeps the labels that are chosen, and those of feature discovery only by name', () => {
    const labels = { rack: 'a', 'nvidia.com/gpu.product': 'H100', 'feature.node.kubernetes.io/rdma': 'true' };
    const kept = (records: object) =>
      Object.keys(
        decide(snapshotOf({ node: gpuNode({ labels }), policy: policyOf({ records }) })).ledger.episode!.notes!.labels,
      );
    expect(kept({})).toEqual(['rack', 'nvidia.com/gpu.product']);
    expect(kept({ labels: ['feature.node.kubernetes.io/rdma', 'ra*'] })).toEqual([
      'feature.node.kubernetes.io/rdma',
      'rack',
    ]);
  });
});

describe('hardware', () => {
  it('is known under another Node by its serial number or its firmware', () => {
    const node = withSystem(gpuNode({ annotations: { 'example.com/serial': 'SN 42' } }), '4C4C4544-0042');
    expect(hardwareOf(machineOf(node, 'example.com/serial'), [])).toEqual([
      'node:uid-n1',
      'serial:SN 42',
      'system:4c4c4544-0042',
    ]);
  });

  it.each([
    '',
    '00000000-0000-0000-0000-000000000000',
    'FFFFFFFF-FFFF-FFFF-FFFF-FFFFFFFFFFFF',
    'Not Settable',
    '[N/A]',
  ])('is not told by %j', (number) =>
    expect(hardwareOf(machineOf(withSystem(gpuNode(), number)), [])).toEqual(['node:uid-n1']),
  );
});
