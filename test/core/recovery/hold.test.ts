import { describe, expect, test } from 'vitest';
import { hold, liftHold, retry } from '../../../core/commands.js';
import { timeText } from '../../../core/duration.js';
import { GPU_RESOURCE } from '../../../core/kubernetes.js';
import { withStatus } from '../../../core/decision.js';
import type { Hold } from '../../../core/ledger.js';
import { isOutOfDate } from '../../../core/out-of-date.js';
import { detailsMarkdown, viewOf } from '../../../core/view.js';
import { ANY_JOB, MINUTE, Story } from '../repair/story.js';
import { decide, gpuNode, permitted, policyOf } from '../support.js';

const DAY = 24 * 60 * MINUTE;
const TICKET = { provider: 'webhook', url: 'https://tickets.example.com', secretEnv: 'S', timeout: '30d' };
const verifying = (recovery = {}, rest = {}) => policyOf({ recovery: { verify: ANY_JOB, ...recovery }, ...rest });
const VERIFYING = verifying();

const held = (story: Story, terms: Partial<Hold> = { drain: true }) =>
  story.change((ledger) => hold(ledger, { ticket: 'RMA-1', by: 'sam', at: story.now, ...terms }));
const lifted = (story: Story) => story.change((ledger) => liftHold(ledger, story.now));
const unheld = (story: Story) => story.change((ledger) => hold(ledger, undefined));
const offForDays = (story: Story) => story.setReady(false).wait(9 * DAY);
const switchedOn = (story: Story) => story.reboot().setReady(true);

function withGpus(story: Story, count: number) {
  story.wait(1000).node = {
    ...story.node!,
    status: { ...story.node!.status, allocatable: { [GPU_RESOURCE]: `${count}` } },
  };
  return story;
}

describe('a hold with a drain', () => {
  test('drains the whole node behind the disrupt gate, and then gives the permit back', () => {
    const story = held(new Story(VERIFYING), {});
    expect([story.says(), story.drains]).toEqual(['quarantined: the hold for ticket RMA-1, set by sam, to end', []]);
    held(story);
    expect(decide(story.snapshot()).step).toMatchObject({ kind: 'askPermit', gate: 'disrupt' });
    expect(story.says()).toMatch(/RMA-1, set by sam, to end; the node is drained$/);
    expect(story.drains).toEqual([[]]);
    expect(decide(permitted(story.snapshot())).step).toMatchObject({ kind: 'givePermitsBack', gates: ['disrupt'] });
  });

  test('outranks an event that asks to skip the drain, and repairs nothing', () => {
    const story = held(new Story(VERIFYING), {}).fault({ drainOverrides: { force: false, skip: true } });
    held(story).wait(DAY).next();
    expect([story.drains, story.ledger.orders]).toEqual([[[]], []]);
  });

  test('does not call a node drained where drains are switched off', () => {
    expect(
      held(new Story(policyOf({ drain: { enabled: false }, remediation: { enabled: false } }))).says(),
    ).not.toContain('drained');
  });

  test('says in a dry run that it would drain', () => {
    expect(held(new Story(policyOf({ dryRun: true }))).says()).toContain('would cordon, drain for the hold RMA-1');
  });

  test('stays with the name while there is no Node, and takes the next one out', () => {
    const story = held(new Story(VERIFYING)).wait(MINUTE);
    story.node = undefined;
    expect(story.says()).toBe('quarantined: a Node of this name to come back, under the hold for ticket RMA-1');
    story.ledger = withStatus(story.ledger, story.next(), undefined, story.now);
    story.wait(9 * DAY);
    expect(isOutOfDate(story.snapshot())).toBe(false);
    expect(viewOf(hold(story.ledger, undefined), story.now)).toMatchObject({ phase: 'healthy', outcome: 'node-gone' });

    const successor = gpuNode({ uid: 'new', bootId: 'new', creationTimestamp: timeText(story.now) });
    story.node = { ...successor, status: { ...successor.status, allocatable: {} } };
    expect(story.says()).toContain('the node is drained');
    expect(story.node.spec.unschedulable).toBe(true);
    expect(lifted(story).says()).toContain('8 allocatable GPUs (it has 0)');
    expect(withGpus(story, 8).carryOut().says()).toBe('finish');
  });
});

describe('a hold that is lifted with a verification', () => {
  test('waits for the machine, however long it was off, and is verified on it', () => {
    const story = lifted(offForDays(held(new Story(VERIFYING))));
    expect(story.says()).toMatch(/^verifying: the node to be Ready, which ends the hold/);
    expect(story.wait(30 * MINUTE).says()).toMatch(/^needs-attention: the node to be Ready/);
    expect(switchedOn(story).next()).toMatchObject({ kind: 'order', plan: { purpose: 'verify' } });
    expect([story.carryOut().says(), story.node?.spec.unschedulable]).toEqual(['finish', undefined]);
  });

  test('drops what earlier boots reported, also a condition that only a repair clears', () => {
    const conditions = [{ type: 'Ready', status: 'Unknown', for: '5m', action: 'reboot', clearedBy: 'repair' }];
    const story = held(new Story(verifying({}, { conditions })), {})
      .fault()
      .wait(DAY)
      .fault();
    expect(switchedOn(offForDays(story)).wait(DAY).ledger.faults).toHaveLength(2);
    expect([lifted(story).carryOut().says(), story.attempts]).toEqual(['finish', []]);
  });

  test.each([
    ['that the new boot reports again', (story: Story) => switchedOn(offForDays(story)).fault()],
    ['of a machine that was never restarted', (story: Story) => story.setReady(false).setReady(true)],
  ])('keeps a fault %s, and repairs it', (_name, meanwhile) => {
    const story = lifted(meanwhile(held(new Story(VERIFYING), {}).fault()).wait(DAY));
    expect(story.next()).toMatchObject({ kind: 'order', plan: { action: 'reboot' } });
  });

  test('earns no reboot by a complaint while the driver loads', () => {
    const story = lifted(switchedOn(offForDays(held(new Story(VERIFYING)))).fault());
    expect(story.wait(9 * MINUTE).says()).toMatch(/^awaiting-healthy: a healthy event for .* after its boot/);
    expect([story.clear().carryOut().says(), story.attempts]).toEqual(['finish', []]);
  });

  test('needs a person if it fails, blames no repair from before, and is verified again on a retry', () => {
    const story = new Story(verifying({ settle: '1m' })).fault().carryOut().clear();
    lifted(held(story).wait(DAY)).carryOut('failed');
    expect(story.wait(DAY).says()).toMatch(/^needs-attention: a person: the verification failed/);
    expect(story.ledger.orders.map(({ state }) => state)).toEqual(['succeeded', 'failed']);
    story.change((ledger) => retry(ledger, false, story.now));
    expect(story.wait(1000).carryOut().says()).toBe('finish');
  });

  test('needs a person if a GPU stays missing, and goes on when it is there', () => {
    const story = lifted(withGpus(held(new Story(policyOf())), 7)).wait(30 * MINUTE);
    expect(story.says()).toBe('needs-attention: a person: waited in vain for 8 allocatable GPUs (it has 7)');
    expect(withGpus(story, 8).says()).toBe('finish');
  });
});

describe('any hold', () => {
  test.each([
    [['repair'], 'finish'],
    [['unhold'], 'verifying: verification to be requested'],
  ])('with verifyOn %j leads on to: %s', (verifyOn, next) => {
    const policy = verifying({ verifyOn });
    expect(unheld(held(new Story(policy), {})).says()).toBe(next);
    const expiring = new Story(policy);
    expect(
      held(expiring, { until: expiring.now + DAY })
        .wait(DAY)
        .says(),
    ).toBe(next);
  });

  test('does not use up the time that a repaired node has to get its GPUs back', () => {
    const story = held(new Story(verifying({ settle: '1m' })).fault().carryOut().clear(), {});
    expect(unheld(withGpus(story, 0).wait(DAY)).says()).toMatch(/^verifying: 8 allocatable GPUs/);
    expect(story.wait(30 * MINUTE).says()).toMatch(/^remediating/);
  });

  test('withdraws a verification, which a machine that is switched off would fail', () => {
    const story = held(new Story(VERIFYING).fault().carryOut().clear().intend().hear('running'), {});
    expect(story.next()).toMatchObject({ kind: 'withdraw', verdict: 'dropped' });
  });

  test("outlasts one uncordon after a boot, which may be a driver manager's", () => {
    const story = switchedOn(offForDays(held(new Story(VERIFYING)))).uncordon();
    expect([story.says(), story.node?.spec.unschedulable]).toEqual([expect.stringContaining('RMA-1'), true]);
    expect([story.uncordon().says(), story.ledger.hold]).toEqual(['finish', undefined]);
  });

  test('shows while the node waits for something else', () => {
    const story = held(new Story(VERIFYING).fault().intend().hear('running'), {});
    const ledger = withStatus(story.ledger, story.next(), undefined, story.now);
    expect(viewOf(ledger, story.now)).toMatchObject({ phase: 'remediating', hold: { ticket: 'RMA-1', by: 'sam' } });
    expect(detailsMarkdown(ledger, ledger.status!)).toContain('ticket RMA-1, set by sam');
  });
});

describe('an action that needs no permit', () => {
  const ticketing = (action: object) =>
    policyOf({ remediation: { actions: { ticket: { ...TICKET, ...action } }, ladders: { RESTART_VM: ['ticket'] } } });
  const FREE = ticketing({ needsPermit: false });
  const controlPlane = { 'node-role.kubernetes.io/control-plane': '' };

  test.each([
    ['gives it back while it runs', FREE, {}, 'givePermitsBack', 'order'],
    ['is not the default', ticketing({}), {}, 'follow', 'askPermit'],
    ['keeps it on a control-plane node', FREE, controlPlane, 'follow', 'askPermit'],
  ])('%s', (_name, policy, labels, withPermit, onceDrained) => {
    const story = new Story(policy);
    story.node = gpuNode({ labels });
    story.fault().next();
    expect(decide(story.snapshot()).step.kind).toBe(onceDrained);
    story.intend().hear('running');
    expect(decide(permitted(story.snapshot())).step.kind).toBe(withPermit);
    expect(decide(story.snapshot()).step.kind).toBe('follow');
  });

  test('needs one for its drain, and heeds a pause and a trip', () => {
    const story = new Story(FREE).fault().wait(0);
    const drained = story.snapshot();
    const signature = { by: 'sam', at: story.now, reason: 'drill' };
    const stopped = [
      { ledger: { ...story.ledger, episode: { ...story.ledger.episode!, drain: undefined } } },
      { controls: { silences: [], pauses: [{ name: 'p', selector: '', ...signature }] } },
      { breaker: { permits: [], trip: signature } },
    ];
    for (const change of stopped) expect(decide({ ...drained, ...change }).step.kind).toBe('askPermit');
  });
});
