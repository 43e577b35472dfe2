import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { Incident } from '../../../core/incidents/incident.js';
import { needsOf, TOPICS, type Fleet, type Interests } from '../../../core/paging/needs.js';
import { afterSending, beforeSending, dueMessages, planPages, type Page } from '../../../core/paging/pages.js';
import { refusalBy } from '../../../core/reasons/limits.js';
import { explainWait, type WaitReason } from '../../../core/reasons/waits.js';
import { NOW } from '../support.js';

const names = (count: number, from = 0) => Array.from({ length: count }, (_, index) => `n${from + index}`);
const waiting = (reason: WaitReason, ...nodes: string[]): Fleet['nodes'] =>
  nodes.map((node) => ({ node, faulty: true, faults: [], status: { ...explainWait(node, reason), since: NOW } }));
const orphans = (...nodes: string[]) => waiting({ code: 'orphaned' }, ...nodes);

/** Looks once a second and sends one message each time, as the worker does. */
class Receiver {
  pages: Page[] = [];
  now = NOW;
  readonly heard: string[] = [];
  readonly open = new Map<string, Page>();

  constructor(private readonly interests: Partial<Interests> = {}) {}

  watch(seconds: number, fleet: Partial<Fleet>, fate: 'taken' | 'lost' | 'unanswered' = 'taken'): string[] {
    const interests = { topics: TOPICS, phases: ['needs-attention'] as const, everyIncident: false, ...this.interests };
    for (const end = this.now + seconds * 1000; this.now < end; this.now += 1000) {
      const needs = needsOf({ nodes: [], incidents: [], maintenances: [], ...fleet }, interests, this.now);
      this.pages = planPages(this.pages, needs, this.now);
      const [message] = dueMessages(this.pages, this.now);
      if (!message) continue;
      this.pages = beforeSending(this.pages, message);
      if (fate === 'lost') continue;
      const { action, page } = message;
      this.heard.push(`${action} ${page.title}`);
      if (action === 'trigger') this.open.set(page.key, page);
      else this.open.delete(page.key);
      if (fate === 'taken') this.pages = afterSending(this.pages, message);
    }
    return this.heard.splice(0);
  }
}

describe('a node', () => {
  test('is told once with its cause and remedy, and resolved when its need ends', () => {
    const receiver = new Receiver();
    expect(receiver.watch(600, { nodes: orphans('n1') })).toEqual(['trigger n1 needs a person']);
    expect(receiver.open.get('node/n1')).toMatchObject({
      cause: expect.stringContaining('the database knows nothing'),
      remedy: 'lazaret release n1 --reason TEXT',
    });
    expect(receiver.watch(60, {})).toEqual(['resolve n1 needs a person']);
    expect(receiver.pages).toEqual([]);
  });

  test('is not heard of for a need of a moment, nor again after a gap of a moment', () => {
    const receiver = new Receiver();
    expect([...receiver.watch(3, { nodes: orphans('n1') }), ...receiver.watch(60, {})]).toEqual([]);
    receiver.watch(60, { nodes: orphans('n1') });
    expect([...receiver.watch(3, {}), ...receiver.watch(60, { nodes: orphans('n1') })]).toEqual([]);
  });

  test('is not told again for a passing error', () => {
    const receiver = new Receiver();
    receiver.watch(60, { nodes: orphans('n1') });
    const problem = { step: 'decide', message: '503', since: receiver.now, lasting: false };
    expect(receiver.watch(60, { nodes: orphans('n1').map((node) => ({ ...node, problem })) })).toEqual([]);
  });

  test('is told only in the phases that were asked for, or if its step has kept failing', () => {
    const [draining] = waiting({ code: 'drain-start' }, 'n1');
    expect(new Receiver().watch(60, { nodes: [draining!] })).toEqual([]);
    expect(new Receiver({ phases: ['draining'] }).watch(60, { nodes: [draining!, ...orphans('n2')] })).toEqual([
      'trigger n1 is draining',
    ]);
    const problem = { step: 'drain', message: 'timeout', since: NOW, lasting: false };
    expect(new Receiver().watch(400, { nodes: [{ ...draining!, problem }] })).toEqual(['trigger n1 needs a person']);
  });
});

describe('a storm', () => {
  test('is one message, which is resolved with its last node', () => {
    const receiver = new Receiver();
    const heard = [1, 2, 3, 4, 50, 300].flatMap((count) => receiver.watch(3, { nodes: orphans(...names(count)) }));
    heard.push(...receiver.watch(30, { nodes: orphans(...names(300)) }));
    heard.push(...receiver.watch(30, { nodes: orphans(...names(400)) }));
    heard.push(...receiver.watch(30, { nodes: orphans('n7') }));
    expect(heard).toEqual(['trigger A storm: 300 or more nodes in need of a person']);
    expect(receiver.watch(30, {})).toEqual(['resolve A storm: 300 or more nodes in need of a person']);
  });

  test('that comes slowly is told node by node only at first', () => {
    const receiver = new Receiver();
    expect(names(40).flatMap((_, index) => receiver.watch(20, { nodes: orphans(...names(index + 1)) }))).toHaveLength(
      5,
    );
  });

  test('hides neither another reason, nor a node that comes long after', () => {
    const receiver = new Receiver();
    const storm = orphans(...names(10));
    const other = waiting({ code: 'external-drain-failed' }, 'x');
    expect(receiver.watch(700, { nodes: [...storm, ...other] })).toContain('trigger x needs a person');
    expect(receiver.watch(30, { nodes: [...storm, ...other, ...orphans('y')] })).toEqual(['trigger y needs a person']);
  });

  test('that the breaker has stopped is told as the trip', () => {
    const refusal = refusalBy({ code: 'tripped', cause: 'too many' });
    const nodes = waiting({ code: 'queued', gate: 'quarantine', refusal }, ...names(30));
    const receiver = new Receiver({ phases: ['held', 'needs-attention'] });
    expect(receiver.watch(60, { nodes, trip: { by: 'lazaret', at: NOW, reason: 'too many' } })).toHaveLength(1);
    expect(receiver.open.get('breaker')).toMatchObject({ severity: 'critical', remedy: 'lazaret breaker reset' });
  });
});

describe('an incident', () => {
  const members = names(18).map((node) => ({ node, fault: 'Xid 145', since: NOW, seenAt: NOW }));
  const incident: Incident = {
    ...{ name: 'i', key: 'nvlink:r1', rule: 'nvlink', topologyKey: 'rack', group: 'r1', members },
    ...{ beganAt: NOW, openedAt: NOW, since: NOW, state: 'repairing', causes: ['n0'] },
  };
  const held = waiting({ code: 'incident-cause', incident: 'i', causes: ['n0'] }, ...names(17, 1));

  test.each([
    [{}, []],
    [{ everyIncident: true }, ['trigger Incident i in rack=r1']],
    [{ phases: ['held'] as const }, ['trigger Incident i in rack=r1']],
  ])('that mends itself is told to %j as %j', (interests, heard) => {
    expect(new Receiver(interests).watch(60, { nodes: held, incidents: [incident] })).toEqual(heard);
  });

  test('whose cause is stuck needs a person, with the remedy of that node', () => {
    const receiver = new Receiver();
    expect(receiver.watch(60, { nodes: [...orphans('n0'), ...held], incidents: [incident] })).toHaveLength(1);
    expect(receiver.open.get('incident/i')).toMatchObject({
      severity: 'error',
      remedy: 'lazaret release n0 --reason TEXT',
    });
  });

  test('with no cause is one message, whichever node speaks for it', () => {
    const receiver = new Receiver();
    const heard = names(3).flatMap((asks) =>
      receiver.watch(60, {
        nodes: orphans(asks),
        incidents: [{ ...incident, state: 'needs-attention', causes: [], asks }],
      }),
    );
    expect(heard).toEqual(['trigger Incident i in rack=r1 needs a person']);
  });
});

test('a maintenance is told when it may miss its deadline, for its nodes too, and again when it halts', () => {
  const counts = { total: 9, done: 3, running: 1, waiting: 5, failed: 0, skipped: 0, cancelled: 0 };
  const plan = { name: 'driver', since: '', action: 'reboot', reason: 'a', by: 'sam', maxParallel: 1, maxFailures: 1 };
  const late = waiting({ code: 'deadline', action: 'reboot', deadline: NOW }, 'n1');
  const nodes = late.map((fields) => ({ ...fields, maintenance: 'driver' }));
  const receiver = new Receiver();
  const watch = (state: 'running' | 'halted', needsPerson: boolean) => {
    const maintenances = [{ ...plan, counts, waitingFor: 'n1', state, needsPerson }];
    return receiver.watch(60, { nodes: needsPerson ? nodes : [], maintenances });
  };
  expect([watch('running', false), watch('running', true), watch('halted', true), watch('running', false)]).toEqual([
    [],
    ['trigger The maintenance driver may miss its deadline'],
    ['trigger The maintenance driver has halted'],
    ['resolve The maintenance driver has halted'],
  ]);
});

test('whatever calls are lost, in the end each need is open at the receiver, and nothing else', () => {
  const nodes = fc
    .tuple(fc.subarray(names(8)), fc.subarray(names(8, 8)), fc.boolean())
    .map(([some, others, swap]) => [
      ...orphans(...(swap ? some : others)),
      ...waiting({ code: 'external-drain-failed' }, ...(swap ? others : some)),
    ]);
  const fate = fc.constantFrom('taken', 'lost', 'unanswered');
  const steps = fc.array(fc.tuple(fc.integer({ min: 1, max: 12 }), nodes, fate), { maxLength: 8 });
  const property = fc.property(steps, nodes, (drawn, last) => {
    const receiver = new Receiver();
    for (const [seconds, present, fate] of drawn) receiver.watch(seconds, { nodes: present }, fate);
    receiver.watch(60, { nodes: last });
    expect([...receiver.open.keys()].sort()).toEqual(receiver.pages.map(({ key }) => key).sort());
    const covered = receiver.pages.flatMap(({ node, nodes }) => node ?? nodes!);
    expect(covered.sort()).toEqual(last.map(({ node }) => node).sort());
    receiver.watch(30, {});
    expect([receiver.open.size, receiver.pages]).toEqual([0, []]);
  });
  fc.assert(property, { seed: 22, numRuns: 100 });
});
