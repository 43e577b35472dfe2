import { expect, test } from 'vitest';
import { fold } from '../../../core/faults/fold.js';
import { stampAt } from '../../../core/stamp.js';
import { Story } from '../repair/story.js';
import { decide, healthy, policyOf } from '../support.js';

test('a taint goes with its fault, while planned work still waits for its permit', () => {
  const match = { all: [{ kind: 'HealthEvent', expression: 'event.isFatal' }] };
  const story = new Story(policyOf({ quarantine: { ruleSets: [{ name: 'hot', match, taint: { key: 'hot' } }] } }));
  story.fault().wait(1000);
  story.ledger = { ...story.ledger, planned: { action: 'reboot', by: 'sre', at: story.now, reason: 'firmware' } };
  expect(decide(story.snapshot()).step).toMatchObject({ kind: 'askPermit', gate: 'disrupt' });

  story.ledger = fold(story.ledger, [healthy({ generatedTimestamp: stampAt(story.now) })], []);
  expect(decide(story.snapshot())).toMatchObject({
    step: { kind: 'release' },
    ledger: { planned: { action: 'reboot' } },
  });
});
