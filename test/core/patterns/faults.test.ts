import { describe, expect, it } from 'vitest';
import { release } from '../../../core/commands.js';
import type { HealthEvent } from '../../../core/event.js';
import { emptyLedger } from '../../../core/ledger.js';
import { nextLapse } from '../../../core/patterns/derived.js';
import { foldWithPatterns } from '../../../core/patterns/progress.js';
import type { Policy } from '../../../core/policy.js';
import { MINUTE, Story } from '../repair/story.js';
import { at, decide, gpuNode, NOW, policyOf, snapshotOf } from '../support.js';
import { matched, noise, noisy, oneByOne } from './support.js';

const HOUR = 60 * MINUTE;
const ESCALATING = { remediation: { ladders: { RESTART_VM: ['reboot', 'replace'] } } };

class Haunted extends Story {
  readonly sent: HealthEvent[] = [];

  constructor(private readonly rules: Policy) {
    super(rules);
  }

  /** Events a second apart. No decision is made after the last. */
  noise(count = 1, about?: string): this {
    for (let left = count; left > 0; left--) {
      this.sent.push(noise((this.wait(1000).now - NOW) / 1000, about));
      this.ledger = foldWithPatterns(this.ledger, this.sent.slice(-1), this.rules);
    }
    return this;
  }

  redeliver(): this {
    return this.change((ledger) => foldWithPatterns(ledger, this.sent, this.rules));
  }

  get isOut(): boolean {
    this.next();
    return this.node?.spec.unschedulable === true;
  }

  get requested(): string | undefined {
    const step = this.next();
    return step.kind === 'order' ? step.plan.action : undefined;
  }
}

const three = [noise(-3), noise(-2), noise(-1)];
const counts = (fields: Parameters<typeof snapshotOf>[0]) => decide(snapshotOf(fields)).findings.counting.length > 0;

describe('a match', () => {
  it('is repaired like any fault, ends with the repair, and needs all its evidence anew', () => {
    const story = new Haunted(noisy()).noise(2);
    expect(story.isOut).toBe(false);
    expect(story.noise().requested).toBe('reboot');
    expect(story.carryOut().isOut).toBe(false);
    expect(story.redeliver().noise(2).isOut).toBe(false);
    expect(story.noise().isOut).toBe(true);
  });

  it('ends with the repair although an event came between the reboot and the word of it', () => {
    const story = new Haunted(noisy({}, ESCALATING)).noise(3).intend().hear('running').reboot();
    expect(story.wait(1000).noise().hear('succeeded').isOut).toBe(false);
    expect(story.noise().isOut).toBe(false);
    expect(story.noise().isOut).toBe(true);
  });

  it('earns a replacement only by matching again after the repair', () => {
    const story = new Haunted(noisy({ clearedBy: 'person' }, ESCALATING)).noise(3).carryOut();
    expect(
      story
        .noise(2)
        .wait(40 * MINUTE)
        .says(),
    ).toMatch(/nothing proves the machine at fault/);
    expect(story.noise().wait(2 * MINUTE).requested).toBe('replace');
  });

  it('that is for a person outlasts its window, and their release forgets its evidence', () => {
    const story = new Haunted(noisy({ clearedBy: 'person', recommendedAction: 'CONTACT_SUPPORT' })).noise(3);
    expect(
      story
        .wait(100 * HOUR)
        .noise(1, 'DISK:other')
        .says(),
    ).toMatch(/^needs-attention: .*Noisy on DISK a/);
    expect(story.noise(2).change((ledger) => release(ledger, ledger.faults)).isOut).toBe(false);
    expect(story.redeliver().noise(2).isOut).toBe(false);
    expect(story.noise().isOut).toBe(true);
  });

  it('ends after its quiet period, which each event starts anew, and the workflow knows when', () => {
    const story = new Haunted(noisy({ quiet: '10m', recommendedAction: 'CONTACT_SUPPORT' })).noise(3);
    const last = story.wait(9 * MINUTE).noise().now;
    expect(story.next().until).toBe(last + 10 * MINUTE);
    expect(story.wait(10 * MINUTE - 1).isOut).toBe(true);
    expect(story.wait(1).isOut).toBe(false);
    expect(story.redeliver().noise(2).isOut).toBe(false);
  });

  it('that has long been quiet opens no episode when its events arrive at last', () => {
    const policy = noisy({ quiet: '10m' });
    const { ledger } = decide(snapshotOf({ ledger: oneByOne(three, policy), policy, now: NOW + HOUR }));
    expect([ledger.episode, matched(ledger)]).toEqual([undefined, []]);
  });

  it('that rests on the absence of other events waits for them before the node is touched', () => {
    const policy = noisy({ count: 2, confinedTo: 'SECTOR' });
    const confined = () => new Haunted(policy).noise(2, 'DISK:a SECTOR:1');
    expect(confined().next()).toMatchObject({ kind: 'wait', until: NOW + 17_000 });
    expect(confined().wait(15_000).isOut).toBe(true);
    expect(confined().wait(10_000).noise(1, 'DISK:a SECTOR:2').wait(MINUTE).isOut).toBe(false);
  });

  it('is not made of the events of two machines with one name', () => {
    const policy = noisy();
    const node = gpuNode({ creationTimestamp: at(-60) });
    const mixed = oneByOne([noise(-70), noise(-2), noise(-1)], policy);
    const { ledger, findings } = decide(snapshotOf({ ledger: mixed, node, policy }));
    expect([matched(mixed), matched(ledger), findings.counting]).toEqual([['Noisy'], [], []]);
    expect(counts({ ledger: oneByOne([noise(-70)], policy, ledger), node, policy })).toBe(false);
    expect(counts({ ledger: oneByOne([noise(-70), ...three], policy), node, policy })).toBe(true);
  });

  it.each([
    [{ check: 'Noisy' }, false],
    [{ agent: 'lazaret-patterns' }, false],
    [{ agent: 'gpu-health-monitor', check: 'Noise' }, false],
    [{ check: 'Other' }, true],
  ])('under the silence %o counts: %s', (scope, expected) => {
    const [policy, signed] = [noisy(), { id: 's', by: 'me', at: 0, reason: '', selector: '', until: Infinity }];
    const controls = { pauses: [], silences: [{ ...signed, ...scope }] };
    expect(counts({ ledger: oneByOne(three, policy), policy, controls })).toBe(expected);
  });
});

describe('a changed config', () => {
  it('keeps the evidence for another threshold, and starts afresh for other events', () => {
    const ledger = oneByOne(three.slice(0, 2), noisy({ count: 5 }));
    expect(matched(oneByOne(three.slice(2), noisy(), ledger))).toEqual(['Noisy']);
    expect(matched(oneByOne(three.slice(2), noisy({ when: '!event.isFatal' }), ledger))).toEqual([]);
  });

  it('without the pattern stops its fault from counting at once, and drops it once all replicas must agree', () => {
    const [ledger, policy] = [oneByOne(three, noisy()), policyOf()];
    const lookedAt = (now: number) => decide(snapshotOf({ ledger, policy, now }));
    expect(lookedAt(NOW)).toMatchObject({ findings: { counting: [] }, step: { kind: 'finish' } });
    expect(counts({ ledger: lookedAt(NOW).ledger, policy: noisy() })).toBe(true);
    expect(matched(lookedAt(nextLapse(ledger, [])).ledger)).toEqual([]);
  });

  it('on one replica costs the others none of their evidence', () => {
    const replicas = [noisy(), noisy({ per: [] }), noisy(), policyOf(), noisy()];
    const ledger = replicas.reduce(
      (soFar, policy, index) => oneByOne([noise(index)], policy, soFar),
      emptyLedger('n1'),
    );
    expect(matched(ledger)).toEqual(['Noisy']);
  });
});
