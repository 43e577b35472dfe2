import type { Answer } from '../contract/breaker.js';
import { dismiss } from '../core/faults/fold.js';
import { EMPTY_BOOKS, sameRequest, type Books, type PermitRequest } from '../core/limits/books.js';
import { judge, nodesToWake, type World } from '../core/limits/judge.js';
import { breakerMarkdown, breakerView } from '../core/limits/summary.js';
import { obey, openBooks, reclaim, type BreakerCommand } from '../core/limits/upkeep.js';
import { stampAt } from '../core/stamp.js';
import { canonical } from '../core/text.js';
import { retryOnConflict } from '../store/documents.js';
import type { Context } from './context.js';

export interface Agenda {
  requests?: PermitRequest[];
  command?: BreakerCommand;
  /** A look on the timer, which also calls again the nodes that have not answered. */
  routine?: boolean;
}

export interface Minutes {
  answers: Answer[];
  /** Whether time alone may free room that a node waits for. */
  anyWaiting: boolean;
  details: string;
}

/** All that the breaker does: take permits back, obey an operator, answer requests, and wake those with news. */
export function keepBooks(context: Context, agenda: Agenda): Promise<Minutes> {
  const { store } = context;
  const { requests = [], command, routine } = agenda;
  return retryOnConflict(async () => {
    const [{ books: stored, revision }, world] = await Promise.all([
      store.fleet.books(),
      lookAround(context, requests),
    ]);
    const before = stored ?? (await startBooks(context, world));
    if (command?.kind === 'reset' && command.dismissHeld && !obey(before, command).trip)
      await dismissHeld(context, before, command);
    const after = await settle(context, command ? obey(before, command) : before, requests, world);

    if (!stored || requests.length > 0 || canonical(after) !== canonical(stored))
      await store.fleet.saveBooks(after, revision);
    recordTrip(context, stored ?? EMPTY_BOOKS, after, command);
    const unanswered = routine ? after.tickets.filter((ticket) => ticket.called).map((ticket) => ticket.node) : [];
    await store.wakes.add(
      [...new Set([...nodesToWake(before, after, requests), ...unanswered])],
      'news from the breaker',
    );
    return {
      answers: requests.map((request) => answerTo(request, after)),
      anyWaiting: after.tickets.some((ticket) => ticket.grantedAt === undefined),
      details: breakerMarkdown(breakerView(after, world.controls, world.now)),
    };
  });
}

async function lookAround({ store, nodes, policy }: Context, requests: PermitRequest[]): Promise<World> {
  const [controls, faulty] = await Promise.all([store.fleet.controls(), store.ledgers.faultyNames()]);
  const suspects = new Set([...faulty, ...requests.map((request) => request.node)]);
  return {
    fleet: nodes.fresh ? nodes.objects : undefined,
    faulty: suspects,
    controls,
    policy: policy(),
    now: Date.now(),
  };
}

async function startBooks({ store }: Context, { fleet, now }: World): Promise<Books> {
  if (!fleet) throw new Error('the breaker has no records yet, and cannot start them until the node cache is synced');
  return openBooks(fleet.values(), await store.ledgers.open(), now);
}

/** Taking permits back costs a read of their ledgers. Requests that pass without it are spared that. */
async function settle({ store }: Context, books: Books, requests: PermitRequest[], world: World): Promise<Books> {
  const quick = requests.length > 0 && judge(books, requests, world);
  if (quick && requests.every((request) => answerTo(request, quick).granted)) return quick;
  const claims = await store.ledgers.claims(books.tickets.map((ticket) => ticket.node));
  return judge(reclaim(books, claims, world.policy.remediation.replacementCooldown, world.now), requests, world);
}

function answerTo(request: PermitRequest, { tickets }: Books): Answer {
  const ticket = tickets.find((candidate) => sameRequest(candidate, request));
  return { node: request.node, granted: ticket?.grantedAt !== undefined, why: ticket?.refusal?.why };
}

/** Only nodes that were never quarantined. One that is cordoned has been acted on, and needs `lazaret release`. */
async function dismissHeld({ store }: Context, books: Books, { by, at }: BreakerCommand): Promise<void> {
  const held = books.tickets.filter((ticket) => ticket.gate === 'quarantine' && ticket.grantedAt === undefined);
  const text = `faults dismissed by ${by} with the breaker's reset`;
  await Promise.all(
    held.map(async ({ node, episode }) => {
      const wake = { signal: 'wake', summary: text } as const;
      await store.ledgers.update(node, (ledger) => dismiss(ledger, ledger.faults, stampAt(at + 1)), { wake });
      store.history.addSoon([{ node, episode, at, kind: 'operator', by, text }]);
    }),
  );
}

function recordTrip({ store }: Context, before: Books, after: Books, command: BreakerCommand | undefined): void {
  const entry = { node: '', at: Date.now(), kind: 'breaker' } as const;
  if (command && before.trip && before.trip.at !== after.trip?.at) {
    store.history.addSoon([{ ...entry, by: command.by, text: `breaker reset by ${command.by}: ${command.reason}` }]);
  }
  if (after.trip && before.trip?.at !== after.trip.at) {
    store.history.addSoon([
      { ...entry, by: after.trip.by, text: `breaker tripped by ${after.trip.by}: ${after.trip.reason}` },
    ]);
  }
}
