import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { requestRepair, retry } from '../../../core/commands.js';
import type { HealthEvent } from '../../../core/event.js';
import { entities, gpuNode, policyOf } from '../support.js';
import { MINUTE, Story } from './story.js';

const HOUR = 60 * MINUTE;
const POLICY = policyOf({
  remediation: {
    actions: { ticket: { provider: 'webhook', url: 'http://127.0.0.1:1', secretEnv: 'SECRET' } },
    ladders: {
      COMPONENT_RESET: ['gpu-reset', 'reboot', 'replace'],
      REPLACE_VM: ['replace'],
      RUN_DCGMEUD: ['gpu-reset'],
      rma: ['ticket'],
    },
  },
});

const reset = (gpu = 0): Partial<HealthEvent> => ({
  recommendedAction: 'COMPONENT_RESET',
  entitiesImpacted: entities(`GPU_UUID:GPU-${gpu}`),
});

describe('faults share one repair', () => {
  test.for<[Partial<HealthEvent>, string, string[]]>([
    [reset(1), 'gpu-reset', ['GPU-0', 'GPU-1']],
    [{ recommendedAction: 'RESTART_BM' }, 'reboot', []],
    [{ recommendedAction: 'REPLACE_VM' }, 'replace', []],
    [{ recommendedAction: 'CUSTOM', customRecommendedAction: 'rma' }, 'ticket', []],
    [{ recommendedAction: 'CONTACT_SUPPORT' }, 'gpu-reset', []],
  ])('a GPU reset and %j make %s', ([other, action, gpus]) => {
    const story = new Story(POLICY).fault(reset()).fault({ checkName: 'Other', ...other });
    expect(story.next()).toMatchObject({ kind: 'order', plan: { action }, scope: { gpus } });
  });
});

describe('attempts', () => {
  const usedUp = () =>
    new Story(POLICY)
      .fault()
      .carryOut()
      .fault()
      .wait(2 * MINUTE)
      .carryOut();

  test('of earlier episodes count within the window, and not after it', () => {
    expect(
      usedUp()
        .clear()
        .wait(23 * HOUR)
        .fault()
        .says(),
    ).toMatch(/^needs-attention.*has been tried/);
    expect(
      usedUp()
        .clear()
        .wait(24 * HOUR)
        .fault()
        .next(),
    ).toMatchObject({ plan: { action: 'reboot' } });
  });

  test('never lapse while the node waits for a person', () => {
    expect(
      usedUp()
        .wait(100 * HOUR)
        .says(),
    ).toMatch(/^needs-attention/);
    expect(
      usedUp()
        .clear()
        .wait(HOUR)
        .fault()
        .wait(100 * HOUR)
        .says(),
    ).toMatch(/^needs-attention/);
  });

  test('belong to the machine, and not to its name', () => {
    const story = usedUp().clear().wait(1000);
    story.node = gpuNode({ uid: 'successor' });
    expect(story.fault().next()).toMatchObject({ plan: { action: 'reboot' } });
  });

  test('start again on request', () => {
    const story = usedUp().wait(HOUR);
    expect(story.change((ledger) => retry(ledger, false, story.now)).says()).toMatch(/^needs-attention/);
    expect(story.change((ledger) => retry(ledger, true, story.now)).next().kind).toBe('order');
  });

  test('that were used up earlier still get the node drained, no further than the ladder would', () => {
    const onlyReset = { ...reset(), recommendedAction: 'RUN_DCGMEUD' } as const;
    const story = new Story(POLICY).fault(onlyReset).carryOut().clear().fault(onlyReset);
    expect(story.says()).toMatch(/^needs-attention/);
    expect(story.drains).toEqual([['GPU-0'], ['GPU-0']]);
  });

  test('at a replacement are not repeated by another ladder that ends in one', () => {
    const dead = { checkName: 'Dead', recommendedAction: 'REPLACE_VM' } as const;
    const story = new Story(POLICY).fault(dead).carryOut('failed').clear(dead).fault(reset()).wait(HOUR);
    story.carryOut().fault(reset()).wait(HOUR);
    expect(story.attempts).toEqual(['replace', 'reboot']);
    expect(story.says()).toMatch(/^needs-attention.*has been tried/);
  });

  test('are bounded by the ladders, and no reset runs on a node that was not drained for it', () => {
    const anyFault = fc.constantFrom<Partial<HealthEvent>>(
      reset(0),
      reset(1),
      { checkName: 'B' },
      { checkName: 'Dead', recommendedAction: 'REPLACE_VM' },
      { checkName: 'C', recommendedAction: 'CUSTOM', customRecommendedAction: 'rma' },
    );
    const anyTurn = fc.record({ fault: anyFault, cleared: fc.boolean(), end: fc.constantFrom('succeeded', 'failed') });
    fc.assert(
      fc.property(fc.array(anyTurn, { minLength: 1, maxLength: 12 }), (turns) => {
        const story = new Story(POLICY);
        for (const { fault, cleared, end } of turns) {
          if (
            story
              .fault(fault)
              .wait(31 * MINUTE)
              .next().kind !== 'order'
          )
            continue;
          const { effect, values } = story.carryOut(end).request;
          const drained = story.drains.at(-1)!;
          if (drained.length > 0) expect([effect, values.gpuUuids]).toEqual(['gpu-reset', drained]);
          if (cleared) story.clear(fault);
        }
        const count = (action: string) => story.attempts.filter((name) => name === action).length;
        expect(story.attempts.length).toBeGreaterThan(0);
        for (const action of ['gpu-reset', 'replace', 'ticket']) expect(count(action)).toBeLessThanOrEqual(1);
        expect(count('reboot')).toBeLessThanOrEqual(2);
      }),
      { seed: 5, numRuns: 25 },
    );
  });
});

describe('after a repair', () => {
  /** Expects the next request in exactly so long. */
  function expectRequestAfter(story: Story, ms: number) {
    expect(story.next()).toMatchObject({ kind: 'wait', until: story.now + ms });
    expect(story.wait(ms).next().kind).toBe('order');
  }

  test('that failed, the back-off passes, unless a person cuts it short', () => {
    expectRequestAfter(new Story(POLICY).fault().carryOut('failed'), MINUTE);
    const story = new Story(POLICY).fault().carryOut('failed');
    expect(story.change((ledger) => retry(ledger, false, story.now)).next().kind).toBe('order');
  });

  test('silence is waited out until recovery.timeout', () => {
    expectRequestAfter(new Story(POLICY).fault().carryOut(), 30 * MINUTE);
  });

  test('a fault reported again gets the grace, which repeats do not extend', () => {
    expectRequestAfter(new Story(POLICY).fault().carryOut().fault().fault(), 2 * MINUTE - 1000);
  });

  test('a report from before the node went down is no relapse, even if the provider had finished', () => {
    const story = new Story(POLICY).fault().intend().hear('succeeded').fault().reboot();
    expectRequestAfter(story, 30 * MINUTE);
  });

  test('of one GPU, a fault that it was not for gets only the grace', () => {
    const story = new Story(POLICY).fault(reset(0)).intend().fault(reset(1)).hear('succeeded').clear(reset(0));
    expectRequestAfter(story, 2 * MINUTE - 1000);
  });
});

describe("a person's request", () => {
  const ask = (story: Story, action: string, skew = 0) =>
    story.wait(1000).change((ledger) => requestRepair(ledger, action, { by: 'a', reason: 'b', at: story.now + skew }));

  test.for([-HOUR, 0, HOUR])('makes one repair, with their clock off by %i ms', (skew) => {
    const story = ask(new Story(POLICY), 'reboot', skew).carryOut();
    expect(story.says()).toBe('finish');
    expect(ask(story, 'reboot', skew).carryOut().attempts).toEqual(['reboot', 'reboot']);
    expect(story.says()).toBe('finish');
  });

  test('goes before a stronger repair, and past a ladder that is used up', () => {
    const story = new Story(POLICY).fault({ recommendedAction: 'REPLACE_VM' });
    expect(ask(story, 'reboot').carryOut().request.action).toBe('reboot');
    expect(ask(story, 'reboot').next()).toMatchObject({ plan: { action: 'reboot' } });
  });

  test('that fails is not repeated', () => {
    expect(ask(new Story(POLICY), 'reboot').carryOut('failed').wait(HOUR).says()).toMatch(/^needs-attention/);
  });

  test('for a replacement is not met while the same machine still runs', () => {
    expect(ask(new Story(POLICY), 'replace').carryOut().says()).toMatch(/^remediating: the Node to go/);
  });
});

test('a ladder may not be longer than attempts are remembered', () => {
  const ladders = { RESTART_VM: Array.from({ length: 21 }, () => 'reboot') };
  expect(() => policyOf({ remediation: { ladders } })).toThrow('must have at most 20 actions');
});

test.for(['rma', 'unknown'])('the custom action %s finds the ladder of that name', (name) => {
  const story = new Story(policyOf({ remediation: { ladders: { [name]: ['replace'] } } }));
  story.fault({ recommendedAction: 'CUSTOM', customRecommendedAction: name });
  expect(story.next()).toMatchObject({ plan: { action: 'replace' } });
});
