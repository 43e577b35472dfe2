import { afterEach, describe, expect, test, vi } from 'vitest';
import * as decision from '../../core/decision.js';
import * as plan from '../../core/drain/plan.js';
import * as folding from '../../core/faults/fold.js';
import { GroupTurns } from '../../core/limits/group-turns.js';
import * as judging from '../../core/limits/judge.js';
import * as gates from '../../core/limits/stops.js';
import * as patches from '../../core/marks/patch.js';
import * as evidence from '../../core/repair/evidence.js';
import * as intent from '../../core/repair/intent.js';
import * as ladder from '../../core/repair/ladder.js';
import * as lifecycle from '../../core/repair/lifecycle.js';
import * as machine from '../../core/repair/machine.js';
import * as steps from '../../core/steps/next-step.js';
import * as permits from '../../core/steps/permits.js';
import * as recovery from '../../core/steps/recover.js';
import * as janitor from '../../tools/simulator/world/janitor.js';
import type { Move } from './moves.js';
import { Run } from './run.js';
import type { Setup } from './setup.js';
import { Broken, type PromiseName } from './witness.js';

test('the promises hold and every node settles, in runs that get as far as repairs and trips', async () => {
  const runs = [1, 2, 3, 4].map((seed) => new Run(seed));
  for (const [index, run] of runs.entries()) await expect(run.play(), `seed ${index + 1}`).resolves.toBeUndefined();
  for (const count of ['crashes', 'races', 'quarantines', 'evictions', 'repairs', 'trips'] as const) {
    const happened = runs.some(({ counts, network }) => ({ ...counts, ...network.counts })[count] > 0);
    expect(happened, count).toBe(true);
  }
});

test.for([
  [283, 'a forced drain meets a later pod on a node that goes down'],
  [374, 'a replacement fails, and another ladder then climbs to one'],
  [530, 'a tripped breaker keeps a tainted node from its deadline'],
  [533, "a request's deadline passes before it is sent"],
  [916, 'the fault that asks for a replacement clears while the request is on its way'],
  [1334, 'a node is uncordoned in dry run, and cordoned by a person while it is verified'],
] as const)('they hold in run %i, in which %s', async ([seed]) => {
  await expect(new Run(seed).play()).resolves.toBeUndefined();
});

test('a seed always gives the same run', async () => {
  const runs = [new Run(7), new Run(7)];
  for (const run of runs) await run.play();
  expect(runs[0]!.witness.trail).toEqual(runs[1]!.witness.trail);
});

describe('the simulation catches a core that', () => {
  afterEach(() => vi.restoreAllMocks());

  /** Replaces an exported function by what `alter` makes of it. */
  function sabotage<Module, Name extends keyof Module>(
    module: Module,
    name: Name,
    alter: (real: Module[Name]) => Module[Name],
  ) {
    const altered = alter(module[name]);
    vi.spyOn(module as Record<string, () => unknown>, name as string).mockImplementation(altered as () => unknown);
  }

  /** The moves and setups are narrowed to those that matter, so that the first few seeds are enough. */
  async function expectBreach(
    promise: PromiseName,
    what: RegExp,
    moves: Partial<Record<Move, number>>,
    suits = (_setup: Setup) => true,
  ) {
    const seen: string[] = [];
    for (let seed = 1; seed <= 60; seed++) {
      const run = new Run(seed, moves);
      if (!suits(run.witness.setup)) continue;
      const error: unknown = await run.play().catch((thrown: unknown) => thrown);
      if (error instanceof Broken && error.promise === promise && what.test(error.message)) return;
      seen.push(String(error ?? 'nothing'));
    }
    expect.fail(`No run broke promise ${promise} with ${what}. They showed:\n${seen.join('\n')}`);
  }

  test('1: drops events for a node that already has a fault', async () => {
    sabotage(
      folding,
      'foldInSteps',
      (real) => (ledger, events, types) => real(ledger, ledger.faults[0] ? [] : events, types),
    );
    await expectBreach(1, /has lost its fault/, { fault: 1 });
  });

  test('2: forgets a healthy event once it has applied it', async () => {
    sabotage(
      folding,
      'foldInSteps',
      (real) =>
        function* (...input) {
          return { ...(yield* real(...input)), clears: [] };
        },
    );
    await expectBreach(2, /which is over/, { fault: 1, clear: 2, redeliver: 2 });
  });

  test('3: uncordons a node that someone else had cordoned', async () => {
    sabotage(patches, 'unmarkPatch', (real) => (...input) => {
      const patch = real(...input);
      return patch && { ...patch, spec: { ...patch.spec, unschedulable: null } };
    });
    await expectBreach(3, /someone else's cordon/, { fault: 1, clear: 3, cordon: 1 });
  });

  test('3: patches a Node that may have changed since it was read', async () => {
    sabotage(patches, 'markPatch', (real) => (...input) => {
      const patch = real(...input);
      return patch && { ...patch, metadata: { ...patch.metadata, resourceVersion: undefined as never } };
    });
    await expectBreach(3, /someone else's taint/, { fault: 2, clear: 2, taint: 3 });
  });

  test('4: overlooks the pods', async () => {
    sabotage(plan, 'planDrain', () => () => []);
    await expectBreach(4, /under the pod/, { fault: 1, schedule: 1 });
  });

  test('4: takes a repair for over as soon as it has withdrawn it', async () => {
    sabotage(
      lifecycle,
      'afterObservation',
      (real) =>
        (request, seen, ...rest) =>
          real(request, request.withdrawal ? { state: 'absent' } : seen, ...rest),
    );
    await expectBreach(4, /could still happen/, { fault: 1, clear: 1 });
  });

  test('5: asks again under a new name when it gets no answer', async () => {
    sabotage(
      lifecycle,
      'afterObservation',
      (real) =>
        (request, ...rest) =>
          request.state === 'intended' ? { ...request, state: 'dropped' } : real(request, ...rest),
    );
    sabotage(
      intent,
      'intend',
      (real) =>
        (current, ...rest) =>
          real({ ...current, ledger: { ...current.ledger, orders: [] } }, ...rest),
    );
    await expectBreach(5, /two repairs under way/, { fault: 1, clear: 1, repair: 2 });
  });

  test('5: forgets earlier attempts', async () => {
    sabotage(
      ladder,
      'chooseRepair',
      (real) =>
        (faults, ledger, ...rest) =>
          real(faults, { ...ledger, orders: [] }, ...rest),
    );
    await expectBreach(5, /got \S+ \d times/, { fault: 1, redeliver: 3 });
  });

  test("6: loses the breaker's window", async () => {
    sabotage(
      judging,
      'judge',
      (real) =>
        (state, ...rest) =>
          real({ ...state, window: [] }, ...rest),
    );
    await expectBreach(
      6,
      /breaker's window/,
      { fault: 1 },
      ({ limits }) => limits.perWindow < limits.quarantinedPerZone,
    );
  });

  test("6: overlooks the breaker's long window", async () => {
    sabotage(judging, 'judge', (real) => (state, requests, snapshot) => {
      const { policy } = snapshot;
      const breaker = { ...policy.breaker, longWindow: { ...policy.breaker.longWindow, enabled: false } };
      return real(state, requests, { ...snapshot, policy: { ...policy, breaker } });
    });
    await expectBreach(
      6,
      /long window/,
      { fault: 1, clear: 1 },
      ({ limits }) => limits.perLongWindow < limits.perWindow && limits.quarantinedPerZone === 3,
    );
  });

  test('6: drains and repairs without a permit', async () => {
    sabotage(permits, 'passGate', (real) => (gate, current) => (gate === 'disrupt' ? undefined : real(gate, current)));
    await expectBreach(6, /maxDisrupting/, { fault: 1 });
  });

  test('6: disrupts any number of zones at once', async () => {
    sabotage(GroupTurns.prototype, 'ask', () => () => undefined);
    await expectBreach(
      6,
      /maxGroupsDisrupting/,
      { fault: 1 },
      ({ limits }) => limits.zonesDisrupting === 1 && limits.disrupting > 1,
    );
  });

  test('6: ignores a pause', async () => {
    sabotage(gates, 'disruptionStopped', () => () => undefined);
    await expectBreach(6, /during a trip or a pause/, { fault: 1, pause: 1 });
  });

  test('6: makes a release wait for a permit', async () => {
    sabotage(recovery, 'recover', (real) => (current) => permits.passGate('disrupt', current) ?? real(current));
    await expectBreach(6, /is healthy, and still waits/, { fault: 1, redeliver: 3 });
  });

  test('7: does not say what a person can do', async () => {
    sabotage(
      decision,
      'withStatus',
      (real) =>
        (ledger, step, ...rest) =>
          real(
            ledger,
            { ...step, explanation: step.explanation && { ...step.explanation, remedy: undefined } },
            ...rest,
          ),
    );
    await expectBreach(7, /names no remedy/, { fault: 1 });
  });

  test('7: sleeps through its deadlines', async () => {
    sabotage(steps, 'nextStep', (real) => (situation) => ({ ...real(situation), until: undefined }));
    await expectBreach(7, /has not heard|no end and no remedy/, { fault: 1, redeliver: 3 });
  });

  test('8: replaces a machine with no proof', async () => {
    sabotage(evidence, 'provenFrom', () => () => 0);
    await expectBreach(8, /with nothing to prove/, { fault: 1, redeliver: 9 }, ({ policy }) =>
      policy.remediation.ladders.RESTART_VM!.includes('replace'),
    );
  });

  test('8: takes a request that has not begun for a failure', async () => {
    sabotage(
      lifecycle,
      'afterObservation',
      (real) =>
        (request, seen, ...rest) =>
          real(request, seen.state === 'busy' || seen.state === 'refused' ? { state: 'failed' } : seen, ...rest),
    );
    await expectBreach(8, /never ran/, { fault: 1, redeliver: 3 });
  });

  test("4: takes the janitor's word that a reboot is over", async () => {
    const hasty = { succeeds: true, givesUpAfter: 0, landsAfter: 3_600_000 };
    sabotage(
      janitor,
      'playJanitor',
      (real) =>
        (work, fate, ...rest) =>
          real(work, { ...fate, ...hasty }, ...rest),
    );
    sabotage(machine, 'showsOnMachine', () => () => false);
    sabotage(machine, 'trackRepair', () => (ledger) => ledger);
    sabotage(machine, 'judgeByMachine', () => (request) => request);
    await expectBreach(
      4,
      /could still happen/,
      { fault: 1, heal: 2, redeliver: 2 },
      ({ policy: { drain, recovery } }) => !drain.external && !drain.notice && !recovery.settle && !recovery.verify,
    );
  });

  test('leaves a label behind', async () => {
    sabotage(patches, 'unmarkPatch', (real) => (...input) => {
      const patch = real(...input);
      return patch && { ...patch, metadata: { ...patch.metadata, labels: {} } };
    });
    await expectBreach('settles', /is left with our label/, { fault: 1, redeliver: 9 });
  });
});
