import { describe, expect, it } from 'vitest';
import { retry } from '../../../core/commands.js';
import { requestFor, type Gate, type Ticket } from '../../../core/limits/breaker-state.js';
import { wasRetried, type Order } from '../../../core/repair/request.js';
import type { Facts } from '../../../core/situation.js';
import { caseOf } from '../../../core/steps/next-step.js';
import { passGate } from '../../../core/steps/permits.js';
import { decide, factsOf, NOW, policyOf } from '../support.js';

const SIGNED = { by: 'alice', at: NOW, reason: 'drill' };
const REFUSED = { refusal: { limit: 'l', why: 'it is full', remedy: 'wait' }, place: 3 };

function stepAt(
  gate: Gate,
  fields: Partial<Ticket>,
  { trip, ...facts }: Partial<Facts> & { trip?: typeof SIGNED } = {},
) {
  const situation = decide(factsOf(facts));
  const ticket = { ...requestFor(situation.ledger, gate)!, askedAt: NOW, groups: [], ...fields };
  return passGate(gate, caseOf({ ...situation, breaker: { trip, tickets: [ticket] } })!);
}

describe('a node at a gate', () => {
  it.each<[string, Gate, Partial<Ticket>, string?]>([
    ['passes with a permit', 'disrupt', { grantedAt: NOW - 86_400_000 }],
    ['passes with a fresh quarantine permit', 'quarantine', { grantedAt: NOW - 59_999 }],
    ['gives back one that it did not use in time', 'quarantine', { grantedAt: NOW - 60_000 }, 'givePermitsBack'],
    ["cannot use another round's permit", 'disrupt', { grantedAt: NOW, round: 1 }, 'askPermit'],
    ["cannot use another machine's permit", 'disrupt', { grantedAt: NOW, uid: 'old' }, 'askPermit'],
    ['waits after a refusal', 'disrupt', { ...REFUSED, askedAt: NOW - 119_000 }, 'wait'],
    ['asks when it is called', 'disrupt', { ...REFUSED, calledAt: NOW }, 'askPermit'],
    ['asks within four minutes if it is not', 'disrupt', { ...REFUSED, askedAt: NOW - 240_000 }, 'askPermit'],
  ])('%s', (_case, gate, ticket, kind) => {
    expect(stepAt(gate, ticket)?.kind).toBe(kind);
  });

  it.each([
    ['a trip', { trip: SIGNED }],
    ['a pause', { controls: { pauses: [{ ...SIGNED, name: 'p', selector: '' }], silences: [] } }],
    ['a closed window', { policy: policyOf({ maintenanceWindows: [{ start: '22:00', end: '10:00' }] }) }],
  ])('gives its disrupt permit back for %s', (_case, facts) => {
    expect(stepAt('disrupt', { grantedAt: NOW }, facts)).toEqual({ kind: 'givePermitsBack', gates: ['disrupt'] });
  });
});

it('a retry from a computer whose clock is slow still counts', () => {
  const failed = { episode: 1, purpose: 'repair', state: 'failed', finishedAt: NOW } as Order;
  const ledger = { ...decide(factsOf()).ledger, orders: [failed] };
  expect(wasRetried(retry(ledger, false, NOW - 60_000), failed)).toBe(true);
});
