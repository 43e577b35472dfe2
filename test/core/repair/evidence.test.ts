import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { requestRepair, retry } from '../../../core/commands.js';
import type { Observation } from '../../../core/repair/lifecycle.js';
import { abandonRequest } from '../../../core/repair/overrule.js';
import { entities, policyOf } from '../support.js';
import { MINUTE, Story, ANY_JOB } from './story.js';

const HOUR = 60 * MINUTE;
const ladders = { RESTART_VM: ['reboot', 'replace'], COMPONENT_RESET: ['gpu-reset', 'reboot', 'replace'] };
const POLICY = policyOf({ remediation: { ladders } });
const VERIFYING = policyOf({ remediation: { ladders }, recovery: { verify: ANY_JOB } });
const NO_PROOF = /^needs-attention: a person: replace is next .* nothing proves the machine at fault/;
const NO_DCGM = { checkName: 'GpuDcgmConnectivityFailure', recommendedAction: 'CONTACT_SUPPORT' } as const;
const RESET = { recommendedAction: 'COMPONENT_RESET', entitiesImpacted: entities('GPU_UUID:GPU-0') } as const;

const faulty = (policy = POLICY) => new Story(policy).fault();
const requested = (story: Story) => {
  const step = story.next();
  return step.kind === 'order' ? step.plan.action : undefined;
};

describe('a replacement is earned by', () => {
  test('a fault that is reported again after the reboot', () => {
    expect(
      requested(
        faulty()
          .carryOut()
          .fault()
          .wait(2 * MINUTE),
      ),
    ).toBe('replace');
  });

  test('a Node condition that still stands after the reboot', () => {
    const conditions = [{ type: 'KernelDeadlock', status: 'True', for: '0s', action: 'RESTART_VM' }];
    const story = new Story(policyOf({ conditions, remediation: { ladders } }));
    story.node!.status!.conditions!.push({ type: 'KernelDeadlock', status: 'True' });
    expect(requested(story.carryOut().wait(30 * MINUTE))).toBe('replace');
  });

  test("a node that stays not Ready for the reboot's whole timeout", () => {
    const story = faulty()
      .intend()
      .hear('unconfirmed')
      .wait(10 * MINUTE)
      .setReady(false);
    expect(requested(story.wait(29 * MINUTE))).toBeUndefined();
    expect(requested(story.wait(MINUTE).wait(MINUTE))).toBe('replace');
  });

  test('a verification that the machine failed', () => {
    expect(requested(faulty(VERIFYING).carryOut().clear().carryOut('failed').wait(MINUTE))).toBe('replace');
  });
});

describe('a person is asked, and the machine is kept,', () => {
  test('when the monitor says nothing after the reboot', () => {
    const story = faulty().carryOut().wait(HOUR);
    expect(story.says()).toMatch(NO_PROOF);
    expect(story.next().explanation?.remedy).toContain('lazaret repair n1 --action replace');
    expect(requested(story.fault().wait(2 * MINUTE))).toBe('replace');
  });

  test('when the tooling of the reboot fails, whatever the monitor says', () => {
    expect(faulty().carryOut('failed').fault().wait(HOUR).says()).toMatch(NO_PROOF);
  });

  test('when the rung before was skipped', () => {
    expect(faulty().intend().hear('unfit', { why: 'no BMC' }).says()).toMatch(/reboot was skipped: no BMC/);
  });

  test('when the proof is for an earlier rung', () => {
    const story = new Story(POLICY)
      .fault(RESET)
      .carryOut()
      .fault(RESET)
      .wait(2 * MINUTE);
    expect(story.carryOut('failed').wait(HOUR).says()).toMatch(NO_PROOF);
  });

  test('when the only report is from the shutdown, before the new boot', () => {
    const down = faulty()
      .intend()
      .hear('running')
      .setReady(false)
      .wait(5000)
      .fault()
      .wait(3 * MINUTE);
    const story = down.reboot().setReady(true).hear('succeeded');
    expect(story.wait(2 * MINUTE).says()).toMatch(/^awaiting-healthy/);
    expect(story.wait(HOUR).says()).toMatch(NO_PROOF);
    expect(requested(story.fault().wait(2 * MINUTE))).toBe('replace');
  });

  test('when the only report lies between a flap of the node and a quick reboot', () => {
    const flapped = faulty().intend().hear('not-begun').setReady(false).setReady(true).wait(HOUR).fault();
    expect(flapped.wait(HOUR).hear('running').reboot().hear('succeeded').wait(HOUR).says()).toMatch(NO_PROOF);
  });

  test('when the node goes down long after its reboot, as under a technician', () => {
    expect(faulty().carryOut().wait(HOUR).setReady(false).wait(HOUR).says()).toMatch(NO_PROOF);
  });

  test('when the node goes down in a later episode', () => {
    const story = faulty().carryOut().clear().wait(MINUTE).setReady(false).fault({ checkName: 'Other' });
    expect(story.wait(HOUR).says()).toMatch(NO_PROOF);
  });

  test('when a request that only switched the machine off is abandoned', () => {
    const story = faulty().intend().hear('unconfirmed', { lasting: true }).setReady(false).wait(HOUR);
    story.change((ledger) => abandonRequest(ledger, 'a', story.now));
    expect(story.wait(HOUR).says()).toMatch(NO_PROOF);
  });

  test("when version 1 ended an episode on the provider's word, with no new boot ID", () => {
    const story = faulty().carryOut().clear().wait(MINUTE);
    story.next();
    story.node!.status!.nodeInfo = { bootID: story.request.values.bootId };
    expect(story.fault().wait(HOUR).says()).toMatch(NO_PROOF);
  });

  test('when a verification broke down', () => {
    const story = faulty(VERIFYING).carryOut().clear().intend().hear('failed', { inconclusive: true });
    expect(story.wait(HOUR).says()).toMatch(NO_PROOF);
  });

  test('when a verification never begins, which earns no other repair either', () => {
    const story = faulty(VERIFYING)
      .carryOut()
      .clear()
      .intend()
      .hear('not-begun')
      .wait(10 * HOUR);
    expect(story.says()).toMatch(/^needs-attention: a person: verify \S+ has not begun/);
    expect([story.attempts, story.ledger.faults]).toEqual([['reboot'], []]);
    expect(requested(story.hear('absent'))).toBe('verify');
  });
});

test("a monitor's complaint while the driver loads holds the release, and earns no rung", () => {
  const story = faulty()
    .carryOut()
    .fault(NO_DCGM)
    .wait(5 * MINUTE);
  expect(story.says()).toMatch(/^awaiting-healthy/);
  expect(story.clear().says()).toMatch(/^awaiting-healthy: a healthy event for GpuDcgm/);
  expect(story.wait(HOUR).says()).toMatch(/^needs-attention.*no repair is configured for CONTACT_SUPPORT/);
  expect([story.clear(NO_DCGM).says(), story.attempts]).toEqual(['finish', ['reboot']]);
});

test('repairs that a person asked for do not count against a later fault', () => {
  const story = new Story(POLICY);
  for (const reason of ['firmware', 'driver'])
    story
      .wait(1000)
      .change((ledger) => requestRepair(ledger, 'reboot', { by: 'a', reason, at: story.now }))
      .carryOut();
  expect(requested(story.wait(MINUTE).fault())).toBe('reboot');
});

test('a rung that is unfit is skipped at once, and spends no attempt', () => {
  const story = new Story(POLICY).fault(RESET).intend().hear('unfit');
  expect([requested(story), story.attempts]).toEqual(['reboot', []]);
});

test('whatever a provider says and however long it takes, a Ready machine that never rebooted is not replaced', () => {
  const states = ['absent', 'not-begun', 'busy', 'unfit', 'refused', 'running', 'succeeded', 'failed', 'unconfirmed'];
  const anyTurn = fc.record({
    state: fc.constantFrom(...(states as Observation['state'][])),
    after: fc.constantFrom(0, 20_000, 5 * MINUTE, HOUR),
    reported: fc.boolean(),
    retried: fc.boolean(),
  });
  let requests = 0;
  fc.assert(
    fc.property(fc.array(anyTurn, { minLength: 4, maxLength: 12 }), (turns) => {
      const story = faulty();
      for (const { state, after, reported, retried } of turns) {
        if (requested(story)) {
          story.intend();
          requests++;
        }
        story.hear(state).wait(after);
        if (reported) story.fault();
        if (retried) story.change((ledger) => retry(ledger, false, story.now));
        expect(requested(story)).not.toBe('replace');
        expect(story.node?.spec.unschedulable).toBe(true);
      }
    }),
    { seed: 8, numRuns: 150 },
  );
  expect(requests).toBeGreaterThan(150);
});
