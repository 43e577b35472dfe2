import PQueue from 'p-queue';
import type { Answer } from '../contract/breaker.js';
import type { Controls } from '../core/controls.js';
import { dismiss } from '../core/faults/fold.js';
import type { HistoryEntry } from '../core/history.js';
import { isWaiting, requestFor, sameRequest, type Books, type PermitRequest, type Trip } from '../core/limits/breaker-state.js';
import { judge, type World } from '../core/limits/judge.js';
import { byMachine, nodesToWake } from '../core/limits/queue.js';
import { breakerMarkdown, breakerView } from '../core/limits/summary.js';
import { countAsDisrupting, obey, openBooks, reclaim, type BreakerCommand } from '../core/limits/upkeep.js';
import { stampAt } from '../core/stamp.js';
import { retryOnConflict } from '../platform/store/documents.js';
import { runningRepairs } from '../platform/store/running-repairs.js';
import { log } from '../platform/telemetry/log.js';
import type { Context } from './context.js';

export interface Agenda {
  requests?: PermitRequest[];
  command?: BreakerCommand;
  /** Nodes that may have given permits back. */
  returners?: string[];
  /** A look on the timer, which makes up for lost messages: it checks every ticket, and calls again. */
  routine?: boolean;
}

export interface Minutes {
  answers: Answer[];
  /** Whether the command changed anything. */
  obeyed: boolean;
  /** Whether time alone may free room that a node waits for. */
  anyWaiting: boolean;
  details: string;
}

const CALL_AGAIN_MS = 4000;
const DISMISSALS_AT_ONCE = 32;

/** All that the breaker does: take permits back, obey an operator, answer requests, and wake those with news. */
export function keepBooks(context: Context, agenda: Agenda): Promise<Minutes> {
  const { store } = context;
  const { requests = [], command, routine } = agenda;
  return retryOnConflict(async () => {
    const { controls, ...stored } = await store.fleet.books();
    const world = await lookAround(context, controls);
    const checked = await takeBack(context, stored.books ?? (await startBooks(context, world)), agenda, world);
    const before = routine ? await noticeAdopted(context, checked, world) : checked;
    const ordered = command ? await carryOut(context, before, command) : before;
    const after = judge(ordered, requests, world);
    const news = tripNews(stored.books?.trip, after.trip, command);
    await store.fleet.saveBooks(stored, after, news);
    for (const entry of news) {
      log.warn(entry.text);
      await store.history.add(entry);
    }

    // Nodes that waited in books that are lost have to ask again.
    const forgotten = !stored.books && after.trip ? await store.ledgers.openNames() : [];
    const deaf = routine ? after.tickets.filter(({ calledAt = Infinity }) => world.now - calledAt > CALL_AGAIN_MS) : [];
    const woken = [...nodesToWake(before, after, requests), ...deaf.map(({ node }) => node), ...forgotten];
    await store.wakes.add([...new Set(woken)], 'news from the breaker');
    return {
      answers: answersTo(requests, after),
      obeyed: ordered.trip !== before.trip,
      anyWaiting: after.tickets.some(isWaiting),
      details: breakerMarkdown(breakerView(after, world.controls, world.now)),
    };
  });
}

async function lookAround(context: Context, controls: Controls): Promise<World> {
  const { store, nodes } = context;
  const policy = context.policy();
  const faulty = policy.budgets.some((budget) => budget.maxUnhealthy) ? await store.ledgers.faultyNames() : [];
  return { fleet: nodes.fresh ? nodes.objects : undefined, faulty: new Set(faulty), controls, policy, now: Date.now() };
}

async function startBooks({ store }: Context, { fleet, now }: World): Promise<Books> {
  if (!fleet) throw new Error('the breaker has no records yet, and cannot start them until the node cache is synced');
  return openBooks(fleet.values(), await store.ledgers.open(), now);
}

/** Checks tickets against their ledgers. Outside the routine, that is only where there is a reason to doubt one. */
async function takeBack({ store }: Context, books: Books, agenda: Agenda, { policy, now }: World): Promise<Books> {
  const asked = byMachine(agenda.requests ?? []);
  const leavingWindow = books.window.filter(({ at }) => now - at >= policy.breaker.duration).map(({ node }) => node);
  const changing = new Set([...(agenda.returners ?? []), ...leavingWindow]);
  const doubted = books.tickets.filter((ticket) => {
    const request = asked[ticket.gate].get(ticket.uid);
    return agenda.routine || changing.has(ticket.node) || (request && !sameRequest(ticket, request));
  });
  const nodes = [...new Set(doubted.map(({ node }) => node))];
  const found = nodes.length > 0 ? await store.ledgers.claims(nodes) : [];
  // A node with no ledger claims nothing.
  const claims = [...nodes.map((node) => ({ node })), ...found];
  return reclaim(books, claims, policy.remediation.replacementCooldown, now);
}

/** A repair that was taken over from NVSentinel never asked for a permit. */
async function noticeAdopted({ store }: Context, books: Books, { now }: World): Promise<Books> {
  const permitted = books.tickets.filter((ticket) => ticket.gate === 'disrupt' && !isWaiting(ticket));
  const nodes = permitted.map(({ node }) => node);
  return countAsDisrupting(books, await runningRepairs(store.ledgers, nodes), now);
}

/** Dismisses only on nodes that were never quarantined. One that is cordoned needs `lazaret release`. */
async function carryOut({ store }: Context, books: Books, command: BreakerCommand): Promise<Books> {
  const obeyed = obey(books, command);
  if (obeyed === books || command.kind !== 'reset' || !command.dismissHeld) return obeyed;

  const { by, at, reason } = command;
  const text = `faults dismissed with the breaker's reset: ${reason}`;
  const held = new Set(books.tickets.filter((ticket) => ticket.gate === 'quarantine' && isWaiting(ticket)));
  await new PQueue({ concurrency: DISMISSALS_AT_ONCE }).addAll(
    [...held].map((ticket) => () => {
      const { node, episode } = ticket;
      return retryOnConflict(async () => {
        const stored = await store.ledgers.read(node);
        const { ledger } = stored;
        if (!sameRequest(ticket, requestFor(ledger, 'quarantine')) || ledger.episode?.quarantinedAt) return;
        const wake = { signal: 'wake', summary: `${by}: ${text}` } as const;
        await store.ledgers.save(stored, dismiss(ledger, ledger.faults, stampAt(at + 1)), { wake });
        store.history.addSoon([{ node, episode, at, kind: 'operator', by, text }]);
      });
    }),
  );
  return { ...obeyed, tickets: obeyed.tickets.filter((ticket) => !held.has(ticket)) };
}

function answersTo(requests: PermitRequest[], books: Books): Answer[] {
  const asking = new Set(requests.map(({ uid }) => uid));
  const tickets = books.tickets.filter(({ uid }) => asking.has(uid));
  return requests.map((request) => {
    const ticket = tickets.find((candidate) => sameRequest(candidate, request));
    return { node: request.node, granted: ticket?.grantedAt !== undefined, why: ticket?.refusal?.why };
  });
}

function tripNews(before?: Trip, after?: Trip, command?: BreakerCommand): HistoryEntry[] {
  const cause = after ?? command;
  if (!cause || before?.at === after?.at) return [];
  const { by, reason } = cause;
  const text = `breaker ${after ? 'tripped' : 'reset'} by ${by}: ${reason}`;
  return [{ node: '', at: Date.now(), kind: 'breaker', by, text }];
}
