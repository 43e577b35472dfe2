import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { release } from '../../../core/commands.js';
import { withProblem } from '../../../core/decision.js';
import { GPU_RESOURCE } from '../../../core/kubernetes.js';
import { withoutIntent, withRequest } from '../../../core/repair/episode-requests.js';
import { LEASE_MS, requestName } from '../../../core/repair/intent.js';
import { afterObservation, type Observation } from '../../../core/repair/lifecycle.js';
import { abandonRequest } from '../../../core/repair/overrule.js';
import { finish, isAttempt, isInFlight } from '../../../core/repair/request.js';
import { decide, gpuNode, permitted, policyOf, snapshotOf } from '../support.js';
import { ANY_JOB, MINUTE, Story } from './story.js';

const POLICY = policyOf();
const intended = (policy = POLICY) => new Story(policy).fault().intend();

describe('an intent that got no answer', () => {
  test('is asked for again under its name, with its whole timeout ahead', () => {
    const story = intended();
    const { name } = story.request;
    expect(
      story
        .wait(60 * MINUTE)
        .intend()
        .hear('running')
        .next(),
    ).toMatchObject({ kind: 'follow', request: { name }, until: story.now + 30 * MINUTE });
    expect(story.ledger.orders).toHaveLength(1);
  });

  test('holds up the release for as long as it may land, and spends no attempt', () => {
    const story = intended().clear().hear('absent');
    expect(story.next().kind).toBe('follow');
    expect(story.wait(LEASE_MS).hear('absent').says()).toBe('finish');
    expect(story.ledger.orders.filter(isAttempt)).toEqual([]);
  });

  test('that was asked for twice is not gone until the other copy can no longer land', () => {
    const story = intended().intend().hear('running').hear('absent');
    expect(story.request.state).toBe('running');
    story.node = undefined;
    expect(story.hear('absent').next().kind).toBe('withdraw');
    expect(story.wait(LEASE_MS).hear('absent').says()).toBe('finish');
  });

  test('counts as an attempt if the node has rebooted', () => {
    expect(intended().reboot().hear('absent').attempts).toEqual(['reboot']);
  });

  test('is forgotten when its request is turned down, unless it has been made again since', () => {
    const story = intended();
    const first = story.request;
    expect(withoutIntent(story.ledger, first)).toMatchObject({ orders: [], ordersPlaced: 0 });
    story.wait(1000).intend();
    expect(withoutIntent(story.ledger, first)).toBe(story.ledger);
  });
});

describe('a request in flight', () => {
  test('keeps a healthy node cordoned until it has ended', () => {
    const story = intended().hear('running').clear();
    expect(story.says()).toMatch(/^remediating/);
    expect(story.reboot().hear('succeeded').says()).toBe('finish');
  });

  test('whose reboot has happened is not said to be withdrawn, when only its object is left to delete', () => {
    const story = intended().hear('running').reboot();
    expect(story.wait(30 * MINUTE).says()).toMatch(/^remediating: reboot \S+ to finish$/);
  });

  test('that times out is followed by no other until it is gone', () => {
    const story = new Story(policyOf({ remediation: { ladders: { RESTART_VM: ['gpu-reset', 'reboot'] } } }));
    story
      .fault({ entitiesImpacted: [{ entityType: 'GPU_UUID', entityValue: 'GPU-0' }] })
      .intend()
      .hear('running')
      .wait(30 * MINUTE)
      .hear('running');
    expect(story.wait(15 * MINUTE).says()).toMatch(/^needs-attention.*to be withdrawn: it timed out/);
    expect(story.hear('absent').wait(MINUTE).next().kind).toBe('order');
  });

  test('on a node that is gone is not looked at without pause because a hold has expired', () => {
    const story = intended().hear('running');
    story.node = gpuNode({ uid: 'successor' });
    story.change((ledger) => ({ ...ledger, hold: { ticket: 'RMA-1', by: 'ops', until: story.now } }));
    expect(story.next()).toMatchObject({ kind: 'withdraw', until: story.now + MINUTE });
  });

  test('can be abandoned only once it is stranded', () => {
    const story = intended().hear('running');
    expect(() => abandonRequest(story.ledger, 'a', story.now)).toThrow('no stranded request');
    story.change((ledger) =>
      abandonRequest(withProblem(ledger, 'follow', 'no answer', false, story.now), 'a', story.now),
    );
    expect(story.says()).toMatch(/the next attempt .* reboot failed: a abandoned it/);
  });

  test('that has removed the Node has succeeded, and gets its timeout to finish', () => {
    const story = new Story(policyOf({ remediation: { ladders: { RESTART_VM: ['replace'] } } }))
      .fault()
      .intend()
      .hear('running');
    expect(afterObservation(story.request, { state: 'absent' }, undefined, story.now).state).toBe('succeeded');
    story.node = undefined;
    expect(
      story
        .hear('running')
        .wait(10 * MINUTE)
        .says(),
    ).toMatch(/^remediating.*to finish/);
    expect(story.hear('succeeded').says()).toBe('finish');
    expect(story.request.state).toBe('succeeded');
  });

  test('ends once, and never while it runs, may still land, or has not shown on the machine', () => {
    const start = intended().request;
    const anyLook = fc.record({
      state: fc.constantFrom<Observation['state']>('absent', 'running', 'succeeded', 'failed'),
      after: fc.nat(LEASE_MS),
    });
    fc.assert(
      fc.property(fc.boolean(), fc.array(anyLook, { maxLength: 8 }), (withdrawn, looks) => {
        let request = withdrawn
          ? { ...start, state: 'failed' as const, withdrawal: { since: start.createdAt, done: false } }
          : start;
        let now = start.createdAt;
        let heard = false;
        for (const { state, after } of looks) {
          const next = afterObservation(request, { state }, gpuNode(), (now += after));
          const mayLand = state === 'absent' && !heard && now < start.createdAt + LEASE_MS;
          if (!isInFlight(request)) expect(next).toEqual(request);
          else if (request.unconfirmed || state === 'running' || state === 'succeeded' || mayLand)
            expect(isInFlight(next)).toBe(true);
          else if (state === 'failed') expect(isInFlight(next)).toBe(false);
          heard ||= state !== 'absent';
          request = next;
        }
      }),
      { seed: 5, numRuns: 300 },
    );
  });
});

test('any node name gives a request name that is a valid label and differs by machine and number', () => {
  const label = fc.stringMatching(/^[a-z0-9]([a-z0-9-]{0,40}[a-z0-9])?$/);
  fc.assert(
    fc.property(fc.array(label, { minLength: 1, maxLength: 5 }), fc.nat(), (labels, number) => {
      const node = gpuNode({ name: labels.join('.') });
      const name = requestName(node, number);
      expect(name).toMatch(/^[a-z0-9][a-z0-9-]{0,61}[a-z0-9]$/);
      expect([
        requestName(node, number + 1),
        requestName(gpuNode({ name: node.metadata.name, uid: 'other' }), number),
      ]).not.toContain(name);
    }),
    { seed: 5 },
  );
});

test('a ledger keeps a bounded number of requests, and other work never pushes out an attempt', () => {
  const story = new Story(POLICY).fault().carryOut();
  let { ledger } = story;
  for (let number = 2; number < 500; number++)
    ledger = withRequest(ledger, { ...story.request, number, purpose: 'verify' });
  expect(ledger.orders).toHaveLength(21);
  expect(ledger.orders[0]).toEqual(story.request);
});

describe('no repair is requested', () => {
  test.for([true, false])('with remediation off, and drain.enabled: %s', (enabled) => {
    const story = new Story(policyOf({ drain: { enabled }, remediation: { enabled: false } })).fault();
    expect(story.next()).toMatchObject({ parked: true, explanation: { phase: 'quarantined' } });
    expect(story.drains).toHaveLength(Number(enabled));
    expect(story.clear().says()).toBe('finish');
  });

  test('on a Node that is being deleted', () => {
    const story = new Story(POLICY);
    story.node = gpuNode({ deletionTimestamp: '2026-01-02T09:00:00Z' });
    expect(story.fault().says()).toContain('the deletion of the Node');
    expect(story.next()).toMatchObject({ parked: true });
    expect(story.drains).toEqual([]);
  });

  test('because a verification could not be requested', () => {
    const story = new Story(policyOf({ recovery: { verify: ANY_JOB } })).fault().carryOut().clear().intend();
    story.change((ledger) =>
      withRequest(ledger, finish(story.request, 'refused', { code: 'refused', said: 'no image' }, story.now)),
    );
    expect(story.wait(60 * MINUTE).says()).toBe('needs-attention: a person: verify cannot be requested: no image');
  });
});

test.for([
  ['replace', false],
  ['reboot', true],
] as const)('after a %s, a Node whose deletion lasts gives back its disrupt permit: %s', ([action, parked]) => {
  const story = new Story(policyOf({ remediation: { ladders: { RESTART_VM: [action] } } })).fault().carryOut();
  story.node!.metadata.deletionTimestamp = new Date(story.now).toISOString();
  expect(story.wait(60 * MINUTE).says()).toContain('the deletion of the Node');
  expect(story.next()).toMatchObject({ kind: 'wait', parked });
});

describe('a replaced node whose faults clear while a finalizer holds it', () => {
  function lingering(ready: string) {
    const story = new Story(policyOf({ remediation: { ladders: { RESTART_VM: ['replace'] } } })).fault().carryOut();
    story.node!.metadata.deletionTimestamp = new Date(story.now).toISOString();
    story.node!.status!.conditions = [{ type: 'Ready', status: ready }];
    return story.clear().wait(60 * MINUTE);
  }

  test.for(['True', 'Unknown'])('keeps its permit, and ends with a cool-down, with Ready %s', (ready) => {
    const story = lingering(ready);
    expect(story.next()).toMatchObject({ kind: 'wait', parked: false });
    expect([story.request.state, story.ledger.faults]).toEqual(['succeeded', []]);
    story.node = undefined;
    expect(story.says()).toBe('finish');
    expect(story.ledger).toMatchObject({ lastEpisode: { outcome: 'node-gone' }, replaced: { uid: 'uid-n1' } });
  });

  test('keeps its permit when a person puts it on hold', () => {
    const story = lingering('True').change((ledger) => ({ ...ledger, hold: { ticket: 'OPS-1', by: 'alice' } }));
    const { ledger, node, now } = story.wait(1000);
    const { step } = decide(permitted(snapshotOf({ ledger, node, now, policy: POLICY })));
    expect(step).toMatchObject({ kind: 'wait', parked: true });
  });

  test('can still be released by a person', () => {
    const story = lingering('True').change((ledger) => release(ledger, ledger.faults));
    expect([story.says(), story.ledger.lastEpisode?.outcome]).toEqual(['finish', 'released']);
  });
});

test('a Job is not sent to collect logs from a node that is not Ready', () => {
  const story = new Story(policyOf({ remediation: { collectLogs: ANY_JOB } }));
  story.node = gpuNode({ conditions: [{ type: 'Ready', status: 'Unknown' }] });
  expect(story.fault().next()).toMatchObject({ plan: { action: 'reboot' } });
});

test('a fault that returns while the node settles starts the settling anew', () => {
  const story = new Story(policyOf({ recovery: { settle: '5m' } }))
    .fault()
    .carryOut()
    .clear()
    .wait(4 * MINUTE)
    .fault()
    .clear();
  expect(story.wait(5 * MINUTE - 1).says()).toMatch(/^verifying/);
  expect(story.wait(1).says()).toBe('finish');
});

test.for([
  ['8', '7', '8 allocatable GPUs (it has 7)'],
  ['1k', '875', '1000 allocatable GPUs (it has 875)'],
])('a node with %s GPUs, of which %s were left when its fault came, must get them all back', ([all, left, lack]) => {
  const story = new Story(POLICY);
  Object.assign(story.node!.status!, { capacity: { [GPU_RESOURCE]: all }, allocatable: { [GPU_RESOURCE]: left } });
  expect(story.fault().carryOut().clear().says()).toContain(`verifying: ${lack}`);
  story.node!.status!.allocatable = { [GPU_RESOURCE]: all };
  expect(story.says()).toBe('finish');
});
