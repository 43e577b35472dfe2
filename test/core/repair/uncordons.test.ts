import { describe, expect, test } from 'vitest';
import { policyOf } from '../support.js';
import { ANY_JOB, MINUTE, Story } from './story.js';

const rebooted = (settings = {}) => new Story(policyOf(settings)).fault().carryOut();
const verifying = () =>
  rebooted({ recovery: { verify: ANY_JOB } })
    .clear()
    .intend()
    .hear('running');

function standing(story: Story) {
  story.next();
  return story.ledger.episode
    ? story.node?.spec.unschedulable
      ? 'cordoned'
      : 'open'
    : story.ledger.lastEpisode?.outcome;
}

describe('an uncordon after our reboot', () => {
  test('is put back, and dismisses no fault', () => {
    const story = rebooted().uncordon();
    expect([standing(story), story.ledger.faults.length]).toEqual(['cordoned', 1]);
    expect(standing(story.clear())).toBe('released');
  });

  test("is a person's the second time", () => {
    expect(standing(rebooted().uncordon().uncordon())).toBe('overridden');
  });

  test('is put back again after the next reboot, and the node is drained anew before that', () => {
    const story = rebooted()
      .uncordon()
      .fault()
      .wait(2 * MINUTE)
      .carryOut();
    expect(story.drains).toHaveLength(2);
    expect(standing(story.uncordon())).toBe('cordoned');
  });

  test("is a person's once recovery.bootGrace has passed", () => {
    expect(
      standing(
        rebooted()
          .wait(10 * MINUTE)
          .uncordon(),
      ),
    ).toBe('overridden');
  });
});

test("an uncordon with no reboot is a person's", () => {
  expect(standing(new Story(policyOf()).fault().carryOut('failed').uncordon())).toBe('overridden');
});

describe('an uncordon during verification', () => {
  test('is the release if the verification passes within ten seconds', () => {
    const story = verifying()
      .wait(20 * MINUTE)
      .uncordon()
      .wait(9000);
    expect(standing(story)).toBe('open');
    expect(standing(story.hear('succeeded'))).toBe('released');
    expect(story.node?.metadata.annotations).toEqual({});
  });

  test("is put back if it does not, and the next is a person's", () => {
    const story = verifying()
      .wait(20 * MINUTE)
      .uncordon();
    expect(story.next().until).toBe(story.now + 10_000);
    expect(standing(story.wait(10_000))).toBe('cordoned');
    expect(standing(story.uncordon().wait(10_000).hear('absent'))).toBe('overridden');
  });

  test('is put back if the verification fails', () => {
    expect(standing(verifying().uncordon().hear('failed'))).toBe('cordoned');
  });
});

test('the annotation that lists the faults has gone before a verification is requested', () => {
  const story = rebooted({ recovery: { verify: ANY_JOB } });
  expect(story.node?.metadata.annotations).toHaveProperty('quarantineHealthEvent');
  expect(story.clear().next()).toMatchObject({ plan: { purpose: 'verify' } });
  expect(story.node?.metadata.annotations).not.toHaveProperty('quarantineHealthEvent');
});

describe('an uncordon during an opt-out, in which the fault clears', () => {
  function optedInAgain(settings = {}) {
    const story = rebooted(settings);
    story.node!.metadata.labels!['lazaret.dev/managed'] = 'false';
    story.uncordon().clear().next();
    delete story.node!.metadata.labels!['lazaret.dev/managed'];
    return story;
  }

  test('stands if the node can be released', () => {
    expect(standing(optedInAgain())).toBe('released');
  });

  test.for([{ verify: ANY_JOB }, { settle: '10m' }])('is put back while the release waits for %o', (recovery) => {
    const story = optedInAgain({ recovery });
    expect(standing(story)).toBe('cordoned');
    expect(story.says()).toMatch(/^verifying/);
  });
});
