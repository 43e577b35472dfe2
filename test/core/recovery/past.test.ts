import { describe, expect, it } from 'vitest';
import { hold, liftHold, release, requestRepair, retry } from '../../../core/commands.js';
import type { Node } from '../../../core/kubernetes.js';
import { withEpisode } from '../../../core/ledger.js';
import { ANY_JOB, MINUTE, Story } from '../repair/story.js';
import { entities, gpuNode, policyOf } from '../support.js';

const HOUR = 60 * MINUTE;
const SERIAL = 'example.com/serial';

const storyWith = (recovery: object) =>
  new Story(policyOf({ recovery: { settle: 0, ...recovery }, records: { serialKey: SERIAL } }));
const flap = (story: Story, fields = {}) => story.fault(fields).clear();
const isOut = (story: Story) => (story.next(), !!story.node!.spec.unschedulable);
const minutesLeft = (story: Story) => ((story.next().until ?? story.now) - story.now) / MINUTE;
const letBack = (story: Story) => story.change((ledger) => release(ledger, []));

function replace(story: Story, node: Node): Story {
  story.wait(1000).node = node;
  return story;
}

describe('probation', () => {
  const probation = { within: '24h', settle: '10m' };

  it('doubles with each quick return, and starts afresh after a long stay in service', () => {
    const story = storyWith({ probation });
    const waits = [1, 1, 1, 23, 25, 1].map((hoursInService) => {
      const left = minutesLeft(flap(story.wait(hoursInService * HOUR)));
      expect(isOut(story.wait(left * MINUTE))).toBe(false);
      return left;
    });
    expect(waits).toEqual([0, 10, 20, 40, 0, 10]);
  });

  it('starts again when the fault is back, and says why the node is out', () => {
    const story = flap(flap(flap(storyWith({ probation }))).wait(9 * MINUTE));
    expect(story.says()).toMatch(/^verifying: .* on probation after 1 quick return$/);
    expect(minutesLeft(story)).toBe(10);
  });

  it('lasts a week at most, and no shorter than recovery.settle', () => {
    const story = flap(flap(storyWith({ probation: { within: '24h', settle: '5d' } })));
    expect(minutesLeft(flap(story.wait(5 * 24 * HOUR)))).toBe(7 * 24 * 60);
    const settling = flap(flap(storyWith({ probation, settle: '1h' })).wait(HOUR));
    expect([isOut(settling.wait(59 * MINUTE)), isOut(settling.wait(MINUTE))]).toEqual([true, false]);
  });

  it('ends with a release', () => {
    expect(isOut(letBack(flap(flap(storyWith({ probation })))))).toBe(false);
  });
});

describe('a repeat offender', () => {
  const repeatOffender = { episodes: 3, within: '7d' };
  const offender = (more = {}) => flap(flap(flap(storyWith({ repeatOffender, ...more }))));

  it('stays out however long it is healthy, and a retry does not let it back', () => {
    const story = offender().wait(30 * 24 * HOUR);
    story.change((ledger) => retry(ledger, false, story.now));
    expect(story.says()).toMatch(/^needs-attention: .*repeat offender, with 3 failures within 7d/);
    expect(isOut(story)).toBe(true);
  });

  it('is none if its failures are further apart', () => {
    expect(isOut(flap(flap(flap(storyWith({ repeatOffender })).wait(7 * 24 * HOUR))))).toBe(false);
  });

  it('counts neither planned work nor false alarms, and does not keep planned work out', () => {
    const story = storyWith({ repeatOffender });
    const reboot = () =>
      story.change((ledger) => requestRepair(ledger, 'reboot', { by: 'sre', at: story.now, reason: 'x' })).carryOut();
    reboot();
    story.fault().change((ledger) => release(ledger, ledger.faults));
    expect(isOut(flap(flap(story)))).toBe(false);
    expect(isOut(reboot())).toBe(false);
    expect(isOut(flap(story))).toBe(true);
  });

  it('is verified when a person lets it back, and is kept again at its next failure', () => {
    const story = letBack(offender({ verify: ANY_JOB }));
    expect(story.next()).toMatchObject({ kind: 'order', plan: { purpose: 'verify' } });
    expect(isOut(story.carryOut())).toBe(false);
    expect(flap(story).says()).toContain('with 4 failures');
  });

  it('stays out if that verification fails', () => {
    const story = letBack(offender({ verify: ANY_JOB })).carryOut('failed');
    expect([story.says(), isOut(story)]).toEqual([expect.stringContaining('the verification failed'), true]);
  });

  it('is verified also if its fault still stands when a person lets it back', () => {
    const story = flap(flap(storyWith({ repeatOffender, verify: ANY_JOB }))).fault({ recommendedAction: 'NONE' });
    story.change((ledger) => release(ledger, ledger.faults));
    expect(story.next()).toMatchObject({ kind: 'order', plan: { purpose: 'verify' } });
  });

  it('returns at once when a person lets it back, although admission control has just stripped a release', () => {
    const story = offender();
    story.change((ledger) => withEpisode(ledger, { stripped: { what: ['the cordon'], at: story.now, lifting: true } }));
    expect(isOut(letBack(story))).toBe(false);
  });

  it('keeps planned work that waits behind its failure when a person lets it back, as any node does', () => {
    for (const story of [offender(), storyWith({}).fault({ recommendedAction: 'NONE' })]) {
      const planned = { action: 'reboot', by: 'sre', at: story.now, reason: 'x' };
      story.change((ledger) => ({ ...ledger, planned })).change((ledger) => release(ledger, ledger.faults));
      expect(story.next()).toMatchObject({ kind: 'order', plan: { action: 'reboot' } });
    }
  });

  it('earns no repair by being switched off while it waits', () => {
    const story = flap(flap(storyWith({ repeatOffender })))
      .fault()
      .carryOut()
      .clear();
    story
      .setReady(false)
      .wait(24 * HOUR)
      .setReady(true);
    expect([story.says(), story.attempts]).toEqual([expect.stringContaining('repeat offender'), ['reboot']]);
  });

  it('is not made one by what its monitors say during a planned reboot', () => {
    const story = storyWith({ repeatOffender });
    for (let reboots = 0; reboots < 3; reboots++) {
      story.change((ledger) => requestRepair(ledger, 'reboot', { by: 'sre', at: story.now, reason: 'x' }));
      expect(isOut(story.intend().hear('running').reboot().fault().hear('succeeded').clear())).toBe(false);
    }
    expect(story.records.map(({ kind }) => kind)).toEqual(['planned', 'planned', 'planned']);
  });

  it('is found out although a taint keeps its episode open', () => {
    const on = (expression: string) => ({ all: [{ kind: 'HealthEvent', expression }] });
    const ruleSets = [
      { name: 'fatal', match: on('event.isFatal'), cordon: { shouldCordon: true } },
      { name: 'hot', match: on("event.checkName == 'Hot'"), taint: { key: 'hot' } },
    ];
    const story = new Story(policyOf({ quarantine: { ruleSets }, recovery: { repeatOffender } }));
    story.fault({ checkName: 'Hot', isFatal: false });
    expect([1, 2, 3].map(() => isOut(flap(story)))).toEqual([false, false, true]);
  });

  it('keeps its past through a plain hold', () => {
    const story = offender().change((ledger) => hold(ledger, { ticket: 'T', by: 'sre' }));
    letBack(story.change((ledger) => hold(ledger, undefined)));
    expect([isOut(story), isOut(flap(story))]).toEqual([false, true]);
  });

  it('starts afresh after a hardware return', () => {
    const story = offender().change((ledger) => hold(ledger, { ticket: 'RMA-1', by: 'sre', drain: true }));
    expect(isOut(story.change((ledger) => liftHold(ledger, story.now)))).toBe(false);
    expect([isOut(flap(flap(story))), isOut(flap(story))]).toEqual([false, true]);
  });

  const withSerial = (uid: string, serial: string) => gpuNode({ uid, annotations: { [SERIAL]: serial } });
  it.each([
    ['a new Node with its serial number', withSerial('other', 'SN-1'), true],
    ['a new Node with another', withSerial('other', 'SN-2'), false],
    ['the same Node with another', withSerial('uid-n1', 'SN-2'), false],
    ['a new Node with none', gpuNode({ uid: 'other' }), false],
  ])('is known again, or not, as %s', (_what, node, isKnown) => {
    const story = replace(storyWith({ repeatOffender }), withSerial('uid-n1', 'SN-1'));
    expect(isOut(flap(replace(flap(flap(story)), node).wait(1000)))).toBe(isKnown);
  });

  it('is not made one by other machines whose monitors name the same GPU', () => {
    const gpu = { entitiesImpacted: entities('GPU_UUID:GPU-1') };
    const story = replace(flap(flap(storyWith({ repeatOffender }), gpu), gpu), gpuNode({ uid: 'other' }));
    expect(isOut(flap(story.wait(1000), gpu))).toBe(false);
  });

  it("follows a GPU's serial number into another machine", () => {
    const gpu = { entitiesImpacted: entities('GPU:0'), metadata: { serial: '1654922' } };
    const story = replace(flap(flap(storyWith({ repeatOffender }), gpu), gpu), gpuNode({ uid: 'other' }));
    expect(isOut(flap(story.wait(1000), gpu))).toBe(true);
  });
});

describe('verifyOn: self-clear', () => {
  const settings = { verify: ANY_JOB, verifyOn: ['self-clear'] };

  it('verifies a node whose fault ended with no repair, which by default returns at once', () => {
    expect(isOut(flap(storyWith({ verify: ANY_JOB })))).toBe(false);
    const story = flap(storyWith(settings));
    expect([isOut(story), isOut(story.carryOut())]).toEqual([true, false]);
  });

  it('asks a person if that fails, and repairs nothing', () => {
    const story = flap(storyWith(settings)).carryOut('failed');
    expect([story.says(), story.attempts]).toEqual([expect.stringMatching(/^needs-attention/), []]);
  });

  it('does not verify a healthy node after its hold, nor one that a repair has mended', () => {
    const held = storyWith(settings).change((ledger) => hold(ledger, { ticket: 'T', by: 'sre' }));
    expect(isOut(held.change((ledger) => hold(ledger, undefined)))).toBe(false);
    expect(isOut(storyWith(settings).fault().carryOut().clear())).toBe(false);
  });
});
