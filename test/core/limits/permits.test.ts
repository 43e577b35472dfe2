import { describe, expect, it } from 'vitest';
import { retry } from '../../../core/commands.js';
import { permitRequestFor, type Permit } from '../../../core/limits/breaker-state.js';
import type { Gate } from '../../../core/limits/gates.js';
import { wasRetried } from '../../../core/repair/episode-requests.js';
import type { ProviderRequest } from '../../../core/repair/request.js';
import type { Snapshot } from '../../../core/situation.js';
import { openSituation } from '../../../core/steps/next-step.js';
import { passGate } from '../../../core/steps/permits.js';
import { decide, NOW, policyOf, snapshotOf } from '../support.js';

const SIGNED = { by: 'alice', at: NOW, reason: 'drill' };
const REFUSED = { refusal: { limit: 'l', why: 'it is full', remedy: 'wait' }, place: 3 };

function stepAt(
  gate: Gate,
  fields: Partial<Permit>,
  { trip, ...snapshot }: Partial<Snapshot> & { trip?: typeof SIGNED } = {},
) {
  const situation = decide(snapshotOf(snapshot));
  const permit = { ...permitRequestFor(situation.ledger, gate)!, askedAt: NOW, groups: [], ...fields };
  return passGate(gate, openSituation({ ...situation, breaker: { trip, permits: [permit] } })!);
}

describe('a node at a gate', () => {
  it.each<[string, Gate, Partial<Permit>, string?]>([
    ['passes with a permit', 'disrupt', { grantedAt: NOW - 86_400_000 }],
    ['passes with a fresh quarantine permit', 'quarantine', { grantedAt: NOW - 59_999 }],
    ['gives back one that it did not use in time', 'quarantine', { grantedAt: NOW - 60_000 }, 'givePermitsBack'],
    ["cannot use another round's permit", 'disrupt', { grantedAt: NOW, round: 1 }, 'askPermit'],
    ["cannot use another machine's permit", 'disrupt', { grantedAt: NOW, uid: 'old' }, 'askPermit'],
    ['waits after a refusal', 'disrupt', { ...REFUSED, askedAt: NOW - 119_000 }, 'wait'],
    ['asks when it is called', 'disrupt', { ...REFUSED, calledAt: NOW }, 'askPermit'],
    ['asks within four minutes if it is not', 'disrupt', { ...REFUSED, askedAt: NOW - 240_000 }, 'askPermit'],
  ])('%s', (_case, gate, permit, kind) => {
    expect(stepAt(gate, permit)?.kind).toBe(kind);
  });

  it.each([
    ['a trip', { trip: SIGNED }],
    ['a pause', { controls: { pauses: [{ ...SIGNED, name: 'p', selector: '' }], silences: [] } }],
    ['a closed window', { policy: policyOf({ maintenanceWindows: [{ start: '22:00', end: '10:00' }] }) }],
  ])('gives its disrupt permit back for %s', (_case, snapshot) => {
    expect(stepAt('disrupt', { grantedAt: NOW }, snapshot)).toEqual({ kind: 'givePermitsBack', gates: ['disrupt'] });
  });
});

it('a retry from a computer whose clock is slow still counts', () => {
  const failed = { episode: 1, purpose: 'repair', state: 'failed', finishedAt: NOW } as ProviderRequest;
  const ledger = { ...decide(snapshotOf()).ledger, orders: [failed] };
  expect(wasRetried(retry(ledger, false, NOW - 60_000), failed)).toBe(true);
});
