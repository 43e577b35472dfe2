import PQueue from 'p-queue';
import type { TurnInput, TurnResult } from '../contract/activities.js';
import type { Answer } from '../contract/breaker.js';
import type { Controls } from '../core/controls.js';
import { dismiss } from '../core/faults/fold.js';
import type { HistoryEntry } from '../core/history.js';
import {
  isQueued,
  permitRequestFor,
  samePermit,
  type BreakerState,
  type PermitRequest,
  type Trip,
} from '../core/limits/breaker-state.js';
import { judge, type FleetSnapshot } from '../core/limits/judge.js';
import { byMachine, nodesToWake } from '../core/limits/queue.js';
import { breakerMarkdown, breakerView } from '../core/limits/summary.js';
import {
  countAsDisrupting,
  hasObeyed,
  initialState,
  obey,
  reclaim,
  type BreakerCommand,
} from '../core/limits/upkeep.js';
import { justLeft } from '../core/limits/window.js';
import { stampAt } from '../core/stamp.js';
import { retryOnConflict } from '../platform/store/documents.js';
import { runningRepairs } from '../platform/store/running-repairs.js';
import { log } from '../platform/telemetry/log.js';
import type { Context } from './context.js';
import { findBystanders } from './incidents.js';

const CALL_AGAIN_MS = 4000;
const DISMISSALS_AT_ONCE = 32;

/** All that the breaker does: take permits back, obey an operator, answer requests, and wake those affected. */
export function takeTurn(context: Context, input: TurnInput): Promise<{ state: BreakerState; result: TurnResult }> {
  const { store } = context;
  const { requests = [], command, routine } = input;
  return retryOnConflict(async () => {
    const { controls, ...stored } = await store.fleet.breaker();
    const snapshot = await lookAround(context, controls);
    const checked = await takeBack(context, stored.state ?? (await startState(context, snapshot)), input, snapshot);
    const before = routine ? await noticeAdopted(context, checked, snapshot) : checked;
    const commanded = command ? await carryOut(context, before, command) : before;
    const after = judge(commanded, requests, snapshot);
    const changes = tripChanges(stored.state?.trip, after.trip, command);
    await store.fleet.saveBreaker(stored, after, changes);
    for (const entry of changes) {
      log.warn(entry.text);
      await store.history.add(entry);
    }

    // Nodes that were queued in a state that is lost have to ask again.
    const forgotten = !stored.state && after.trip ? await store.ledgers.openNames() : [];
    const deaf = routine
      ? after.permits.filter(({ calledAt = Infinity }) => snapshot.now - calledAt > CALL_AGAIN_MS)
      : [];
    const woken = [...nodesToWake(before, after, requests), ...deaf.map(({ node }) => node), ...forgotten];
    await store.wakes.add([...new Set(woken)], 'its permit, or its place in the queue, has changed');
    const result = {
      answers: answersTo(requests, after),
      obeyed: !!command && hasObeyed(after, command),
      anyWaiting: after.permits.some(isQueued),
      details: breakerMarkdown(breakerView(after, snapshot.controls, snapshot.now)),
    };
    return { state: after, result };
  });
}

async function lookAround(context: Context, controls: Controls): Promise<FleetSnapshot> {
  const { store, nodes } = context;
  const policy = context.policy();
  const faulty = policy.budgets.some((budget) => budget.maxUnhealthy) ? await store.ledgers.faultyNames() : [];
  const bystanders = await findBystanders(context);
  return {
    fleet: nodes.fresh ? nodes.objects : undefined,
    faulty: new Set(faulty),
    bystanders,
    controls,
    policy,
    now: Date.now(),
  };
}

async function startState({ store }: Context, { fleet, now }: FleetSnapshot): Promise<BreakerState> {
  if (!fleet) throw new Error('the breaker has no records yet, and cannot start them until the node cache is synced');
  return initialState(fleet.values(), await store.ledgers.open(), now);
}

/** Checks permits against their ledgers. Outside the routine, that is only where there is a reason to doubt one. */
async function takeBack(
  { store }: Context,
  state: BreakerState,
  input: TurnInput,
  { policy, now }: FleetSnapshot,
): Promise<BreakerState> {
  const asked = byMachine(input.requests ?? []);
  const changing = new Set([...(input.returners ?? []), ...justLeft(state.window, policy.breaker, now)]);
  const doubted = state.permits.filter((permit) => {
    const request = asked[permit.gate].get(permit.uid);
    return input.routine || changing.has(permit.node) || (request && !samePermit(permit, request));
  });
  const nodes = [...new Set(doubted.map(({ node }) => node))];
  const found = nodes.length > 0 ? await store.ledgers.claims(nodes) : [];
  // A node with no ledger claims nothing.
  const claims = [...nodes.map((node) => ({ node })), ...found];
  return reclaim(state, claims, policy.remediation.replacementCooldown, now);
}

/** A repair that was taken over from NVSentinel never asked for a permit. */
async function noticeAdopted({ store }: Context, state: BreakerState, { now }: FleetSnapshot): Promise<BreakerState> {
  const permitted = state.permits.filter((permit) => permit.gate === 'disrupt' && !isQueued(permit));
  const nodes = permitted.map(({ node }) => node);
  return countAsDisrupting(state, await runningRepairs(store.ledgers, nodes), now);
}

/** Dismisses only on nodes that were never quarantined. One that is cordoned needs `lazaret release`. */
async function carryOut({ store }: Context, state: BreakerState, command: BreakerCommand): Promise<BreakerState> {
  const obeyed = obey(state, command);
  if (obeyed === state || command.kind !== 'reset' || !command.dismissHeld) return obeyed;

  const { by, at, reason } = command;
  const text = `faults dismissed with the breaker's reset: ${reason}`;
  const held = new Set(state.permits.filter((permit) => permit.gate === 'quarantine' && isQueued(permit)));
  await new PQueue({ concurrency: DISMISSALS_AT_ONCE }).addAll(
    [...held].map((permit) => () => {
      const { node, episode } = permit;
      return retryOnConflict(async () => {
        const stored = await store.ledgers.read(node);
        const { ledger } = stored;
        if (!samePermit(permit, permitRequestFor(ledger, 'quarantine')) || ledger.episode?.quarantinedAt) return;
        const wake = { signal: 'wake', summary: `${by}: ${text}` } as const;
        await store.ledgers.save(stored, dismiss(ledger, ledger.faults, stampAt(at + 1)), { wake });
        store.history.addSoon([{ node, episode, at, kind: 'operator', by, text }]);
      });
    }),
  );
  return { ...obeyed, permits: obeyed.permits.filter((permit) => !held.has(permit)) };
}

function answersTo(requests: PermitRequest[], state: BreakerState): Answer[] {
  const asking = new Set(requests.map(({ uid }) => uid));
  const permits = state.permits.filter(({ uid }) => asking.has(uid));
  return requests.map((request) => {
    const permit = permits.find((candidate) => samePermit(candidate, request));
    return { node: request.node, granted: permit?.grantedAt !== undefined, why: permit?.refusal?.why };
  });
}

function tripChanges(before?: Trip, after?: Trip, command?: BreakerCommand): HistoryEntry[] {
  const cause = after ?? command;
  if (!cause || before?.at === after?.at) return [];
  const { by, reason } = cause;
  const breaker = after ? 'tripped' : 'reset';
  return [{ node: '', at: Date.now(), kind: 'breaker', breaker, by, text: `breaker ${breaker} by ${by}: ${reason}` }];
}
