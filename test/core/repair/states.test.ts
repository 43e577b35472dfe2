import { describe, expect, test } from 'vitest';
import { retry } from '../../../core/commands.js';
import { abandonRequest } from '../../../core/repair/overrule.js';
import { policyOf } from '../support.js';
import { MINUTE, Story } from './story.js';

const HOUR = 60 * MINUTE;
const POLICY = policyOf({ remediation: { ladders: { RESTART_VM: ['reboot', 'replace'] } } });
const sent = (policy = POLICY) => new Story(policy).fault().intend();

describe('a request that has not begun', () => {
  test('needs a person at once if the cause lasts, stays however long that takes, and then gets its whole timeout', () => {
    const story = sent().hear('not-begun', { why: 'ManualMode is True', lasting: true });
    expect(story.says()).toMatch(/^needs-attention: a person: reboot \S+ has not begun: ManualMode is True/);
    expect([story.wait(100 * HOUR).next().kind, story.attempts]).toEqual(['follow', []]);
    expect(story.hear('running').next()).toMatchObject({ kind: 'follow', until: story.now + 30 * MINUTE });
    expect(story.attempts).toEqual(['reboot']);
  });

  test('needs a person at its timeout otherwise', () => {
    const story = sent().hear('not-begun');
    expect(story.says()).toMatch(/^remediating: reboot \S+ to begin/);
    expect(story.wait(30 * MINUTE).says()).toMatch(/^needs-attention/);
  });

  test('is withdrawn once the fault has cleared, and the release waits for that', () => {
    const story = sent().hear('not-begun').clear();
    expect(story.hear('not-begun').next().kind).toBe('withdraw');
    expect([story.hear('absent').says(), story.attempts]).toEqual(['finish', []]);
  });

  test('is followed to its end if it begins while it is withdrawn', () => {
    const story = sent().hear('not-begun').clear().hear('running').hear('absent');
    expect([story.says(), story.attempts]).toEqual([expect.stringContaining('a new boot ID'), ['reboot']]);
    expect(story.reboot().says()).toBe('finish');
  });

  test("and begins after someone else's reboot holds the release until a reboot of its own", () => {
    const story = sent().hear('not-begun').reboot().clear().hear('not-begun').wait(MINUTE);
    expect(story.hear('unconfirmed').hear('unconfirmed').says()).toContain('a new boot ID');
    expect(story.reboot().says()).toBe('finish');
  });

  test("and begins as it is withdrawn does not date its effect by someone else's reboot", () => {
    const story = sent().hear('not-begun').reboot().clear().hear('not-begun').hear('running').hear('absent');
    story
      .wait(20 * MINUTE)
      .reboot()
      .next();
    expect(story.request).toMatchObject({ state: 'succeeded', bootedAt: story.now });
  });

  test("and is deleted after someone else's reboot holds nothing up", () => {
    expect(sent().hear('not-begun').reboot().clear().hear('not-begun').hear('absent').says()).toBe('finish');
  });

  test('as far as its kubelet has told may have caused the reboot', () => {
    const waiting = { needsKubelet: true };
    const story = sent().hear('not-begun', waiting).reboot().clear().hear('not-begun', waiting);
    expect([story.hear('running').hear('absent').says(), story.attempts]).toEqual(['finish', ['reboot']]);
  });

  test('is withdrawn when the node is opted out', () => {
    const story = sent().hear('not-begun', { lasting: true });
    story.node!.metadata.labels!['lazaret.dev/managed'] = 'false';
    expect(story.next().kind).toBe('withdraw');
    expect([story.hear('absent').says(), story.attempts]).toEqual([expect.stringMatching(/^opted-out/), []]);
  });

  test('is made anew on a retry', () => {
    const story = sent().hear('not-begun');
    story.change((ledger) => retry(ledger, false, story.now)).hear('absent');
    expect(story.next()).toMatchObject({ kind: 'order', plan: { action: 'reboot' } });
  });

  test('spends no attempt if someone deletes it, though it may have begun unseen', () => {
    const story = sent().hear('not-begun').hear('absent');
    expect([story.says(), story.attempts]).toEqual([expect.stringContaining('a new boot ID'), []]);
    story.change((ledger) => abandonRequest(ledger, 'a', story.now));
    expect(story.next()).toMatchObject({ kind: 'order', plan: { action: 'reboot' } });
  });

  test('gives way to the next rung at its timeout if it needs a kubelet that does not answer', () => {
    const actions = {
      'power-cycle': { provider: 'webhook', effect: 'reboot', url: 'http://127.0.0.1:1', secretEnv: 'S' },
    };
    const policy = policyOf({ remediation: { actions, ladders: { RESTART_VM: ['reboot', 'power-cycle'] } } });
    const story = new Story(policy).setReady(false).fault().intend().hear('not-begun', { needsKubelet: true });
    expect(story.wait(29 * MINUTE).next().kind).toBe('follow');
    expect(story.wait(MINUTE).hear('absent').next()).toMatchObject({ plan: { action: 'power-cycle' } });
    expect(story.attempts).toEqual([]);
  });

  test('and was refused waits for a retry, on the same rung', () => {
    const story = sent()
      .hear('refused', { why: 'the cloud said no' })
      .wait(10 * HOUR);
    expect(story.says()).toMatch(/^needs-attention.*the cloud said no/);
    expect(story.change((ledger) => retry(ledger, false, story.now)).next()).toMatchObject({
      plan: { action: 'reboot' },
    });
  });
});

describe("under someone else's maintenance", () => {
  const busy = () => sent().hear('busy', { why: 'RebootNode theirs' }).hear('busy', { why: 'RebootNode theirs' });

  test('a node waits for its end, then for the monitors, and asks for the same rung', () => {
    const story = busy();
    expect(story.says()).toBe("remediating: someone else's maintenance to end: RebootNode theirs");
    expect(story.wait(MINUTE).hear('absent').says()).toMatch(/^awaiting-healthy/);
    expect(story.wait(2 * MINUTE).next()).toMatchObject({ kind: 'order', plan: { action: 'reboot' } });
    expect(story.attempts).toEqual([]);
  });

  test('a node that their reboot cures gets none of ours', () => {
    const story = busy()
      .reboot()
      .hear('absent')
      .wait(10 * MINUTE);
    expect(story.says()).toMatch(/^awaiting-healthy/);
    expect([story.clear().says(), story.attempts]).toEqual(['finish', []]);
  });

  test('a request that begins after their reboot holds the release until its own', () => {
    const queued = { queued: true };
    const story = sent().hear('busy', queued).hear('busy', queued).reboot().hear('running').hear('absent').clear();
    expect(story.says()).toContain('a new boot ID');
    expect(story.reboot().says()).toBe('finish');
  });

  test('a node whose provider forgets each request that it turns away needs a person at the timeout too', () => {
    const story = new Story(POLICY).fault();
    const turnAway = () => story.intend().hear('busy', { why: 'theirs' }).hear('absent').hear('absent');
    for (let minutes = 0; minutes < 30; minutes += 2) turnAway().wait(2 * MINUTE);
    expect(turnAway().says()).toMatch(/^needs-attention.*has not ended: theirs/);
    expect(story.wait(30 * MINUTE).next().kind).toBe('order');
  });

  test('a retry asks again at once', () => {
    const story = busy().wait(HOUR);
    expect(story.change((ledger) => retry(ledger, false, story.now)).next().kind).toBe('order');
  });

  test('a node needs a person at the timeout', () => {
    expect(
      busy()
        .wait(30 * MINUTE)
        .says(),
    ).toMatch(/^needs-attention.*has not ended: RebootNode theirs/);
  });
});

describe.for<[string, (story: Story) => Story]>([
  ['whose provider lost track of it', (story) => story.hear('unconfirmed')],
  ['that only its provider has seen', (story) => story.hear('succeeded')],
  ['whose request was deleted', (story) => story.hear('absent')],
  ['that timed out and was withdrawn', (story) => story.wait(30 * MINUTE).hear('absent')],
])('a reboot %s', ([, lose]) => {
  const lost = () => lose(sent().hear('running'));

  test('holds the release until the boot ID changes', () => {
    const story = lost().clear().wait(HOUR);
    expect(story.says()).toMatch(/^needs-attention.*can still land, but the boot ID has not changed/);
    expect(story.next()).toMatchObject({ kind: 'wait', parked: false });
    expect([story.reboot().says(), story.request.state]).toEqual(['finish', 'succeeded']);
  });

  test('is followed by no other repair while the node is Ready, and then by the wait for the monitors', () => {
    const story = lost()
      .fault()
      .wait(10 * HOUR);
    expect(story.says()).toMatch(/^needs-attention.*can still land/);
    expect(story.reboot().says()).toMatch(/^awaiting-healthy/);
  });

  test('is announced to whoever takes the node back', () => {
    const story = lost().uncordon();
    expect(story.says()).toMatch(/^needs-attention.*the node was taken back, but .* can still land/);
    expect([story.reboot().says(), story.ledger.lastEpisode?.outcome]).toEqual(['finish', 'overridden']);
  });

  test('keeps no new fault from its cordon once the node has been taken back', () => {
    const story = lost().uncordon().fault({ checkName: 'New' });
    expect(story.says()).toMatch(/new boot ID|boot ID has not changed/);
    expect([story.node?.spec.unschedulable, story.ledger.faults.length]).toEqual([true, 1]);
    expect(story.uncordon().says()).toContain('the node was taken back');
  });

  test('ends when a person vouches for it, and earns no replacement', () => {
    const story = lost().wait(HOUR);
    story.change((ledger) => abandonRequest(ledger, 'a', story.now));
    expect(story.wait(HOUR).says()).toContain('nothing proves the machine at fault');
  });
});

test("a new boot ID outranks the provider's failure, and our own timeout", () => {
  expect(sent().hear('running').reboot().hear('failed').request.state).toBe('succeeded');
  const story = sent()
    .hear('running')
    .reboot()
    .wait(30 * MINUTE)
    .hear('absent');
  expect(story.request.state).toBe('succeeded');
});

test("a Node with no boot ID is rebooted on its provider's word", () => {
  const story = new Story(POLICY);
  story.node!.status!.nodeInfo = {};
  expect(story.fault().intend().hear('succeeded').clear().says()).toBe('finish');
});

test('a termination that was signalled and withdrawn is followed until the Node has gone', () => {
  const story = new Story(policyOf({ remediation: { ladders: { RESTART_VM: ['replace'] } } }));
  story
    .fault()
    .intend()
    .hear('running')
    .wait(30 * MINUTE)
    .hear('absent')
    .clear();
  expect(story.says()).toMatch(/can still land, but the Node is still there/);
  story.node = undefined;
  expect([story.says(), story.ledger.lastEpisode?.outcome]).toEqual(['finish', 'node-gone']);
});

test('what a failed request has left behind is deleted before the next rung', () => {
  const story = new Story(policyOf({ remediation: { ladders: { RESTART_VM: ['gpu-reset', 'reboot'] } } }));
  story
    .fault({ entitiesImpacted: [{ entityType: 'GPU_UUID', entityValue: 'GPU-0' }] })
    .intend()
    .hear('failed', { leftover: true })
    .hear('running')
    .wait(5 * MINUTE);
  expect(story.next().kind).toBe('withdraw');
  expect(story.hear('absent').wait(MINUTE).next()).toMatchObject({ plan: { action: 'reboot' } });
});
