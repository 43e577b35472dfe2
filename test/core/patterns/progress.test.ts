import { expect, it } from 'vitest';
import type { HealthEvent } from '../../../core/event.js';
import { Explainer } from '../../../core/explain.js';
import type { Policy } from '../../../core/policy.js';
import { noise, noisy, PACKS, registers, xid } from './support.js';

function explained(policy: Policy, ...events: HealthEvent[]) {
  const explainer = new Explainer(policy);
  return events.map((event) => explainer.next(event, undefined).patterns);
}

it('explaining counts each node and device by itself, and ends with what the fault would do', () => {
  const events = [
    noise(0),
    noise(1, 'DISK:b'),
    noise(2, 'DISK:a', { nodeName: 'n2' }),
    noise(3),
    noise(4, ''),
    noise(5),
  ];
  const all = explained(noisy(), ...events).flat();
  expect(all.map(({ result, why }) => `${result}: ${why}`)).toEqual([
    'evidence: 1 of 3 events within 1h (DISK a)',
    'evidence: 1 of 3 events within 1h (DISK b)',
    'evidence: 1 of 3 events within 1h (DISK a)',
    'evidence: 2 of 3 events within 1h (DISK a)',
    'no-match: it names no DISK',
    'match: 3 of 3 events within 1h (DISK a)',
  ]);
  expect(all.at(-1)?.fault?.outcome).toEqual([
    'The node would get a cordon.',
    'It would be drained. Its ladder is: reboot, then reboot.',
  ]);
});

it('explaining says what keeps a pattern from matching', () => {
  const whys = explained(PACKS, xid(79, 0), xid(74, 1, registers(3, [18])))[1]!.map(
    ({ name, why }) => `${name}: ${why}`,
  );
  expect(whys).toContain('XID74Reg2Bit13Set: none of these bits is set: 13 of REG2');
  expect(whys).toContainEqual(expect.stringMatching(/^XID74Reg3Bit18Set: .*, but it was not alone$/));
});
