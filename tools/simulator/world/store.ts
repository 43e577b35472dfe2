import { sameValue } from '../../../core/equality.js';
import type { Ledger } from '../../../core/ledger.js';
import { Conflict, retryOnConflict } from '../../../platform/store/documents.js';
import type { Store } from '../../../platform/store/store.js';
import type { Database } from './database.js';
import type { Link } from './network.js';

type Part<Name extends keyof Store> = Partial<Store[Name]>;

/** The methods of `Store` that activities and operators use. */
export function storeOver(database: Database, link: Link): Store {
  const journal: Part<'journal'> = {
    pendingFor: (node) => link.read(() => [...database.pendingFor(node).values()]),
  };
  const history: Part<'history'> = { add: () => Promise.resolve(), addSoon: () => undefined };
  const [ledgers, wakes, fleet] = [ledgersOver, wakesOver, fleetOver].map((over) => over(database, link));
  return { journal, history, ledgers, wakes, fleet } as Store;
}

function ledgersOver(database: Database, link: Link): Part<'ledgers'> {
  const where = (matches: (ledger: Ledger) => unknown): Promise<Ledger[]> =>
    link.read(() => [...database.ledgers.values()].map(({ ledger }) => ledger).filter(matches));
  const isOpen = ({ episode, faulty, hold }: Ledger): unknown => episode ?? hold ?? faulty;
  const names = (ledgers: Ledger[]): string[] => ledgers.map(({ node }) => node);

  const read: Store['ledgers']['read'] = (node) => link.read(() => database.stored(node));
  const save: Store['ledgers']['save'] = async (before, ledger, { wake, repeatable, confirm } = {}) => {
    if (!wake && !confirm && sameValue(before.ledger, ledger)) return before;
    return link.write(() => {
      if (database.stored(ledger.node).edition !== before.edition) throw new Conflict(`ledgers/${ledger.node}`);
      const after = { ledger, revision: before.revision + 1, edition: database.newId() };
      database.write(database.ledgers, ledger.node, after);
      if (!repeatable) database.flush();
      database.emit('ledger', before, after);
      if (wake) database.emit('wake', ledger.node, wake.signal);
      return after;
    });
  };
  // The one query that goes to the collection itself is that of `runningRepairs`.
  const find = ({ _id }: { _id: { $nin: string[] } }): object => ({
    toArray: async () => {
      const running = await where(
        ({ node, episode, orders }) =>
          episode &&
          !_id.$nin.includes(node) &&
          orders.some(({ purpose, state }) => purpose === 'repair' && state === 'running'),
      );
      return running.map((ledger) => ({ ledger }));
    },
  });
  return {
    documents: { find } as unknown as Store['ledgers']['documents'],
    read,
    save,
    update: (node, change, options) =>
      retryOnConflict(() => read(node).then((before) => save(before, change(before.ledger), options))),
    open: () => where(isOpen),
    openNames: () => where(isOpen).then(names),
    faultyNames: () => where(({ faulty }) => faulty).then(names),
    countUrgent: () => where(({ urgent }) => urgent).then(({ length }) => length),
    claims: (nodes) => link.read(() => nodes.map((node) => database.stored(node).ledger)),
  };
}

function wakesOver(database: Database, link: Link): Part<'wakes'> {
  const wake = (nodes: string[]): void => nodes.forEach((node) => database.emit('wake', node, 'wake'));
  return {
    add: async (nodes) => (nodes.length > 0 ? link.write(() => wake(nodes)) : undefined),
    // The filter is always `OF_INTEREST`, perhaps narrowed to some names.
    addWhere: ({ _id }) =>
      link.write(() => {
        const named = (_id as { $in: string[] } | undefined)?.$in ?? [...database.ledgers.keys()];
        const ledgers = named.map((node) => database.stored(node).ledger);
        const nodes = ledgers.filter(({ episode, faults }) => episode ?? faults[0]).map(({ node }) => node);
        wake(nodes);
        return nodes.length;
      }),
  };
}

function fleetOver(database: Database, link: Link): Part<'fleet'> {
  return {
    breaker: () => link.read(() => ({ ...database.breaker, controls: database.controls })),
    saveBreaker: (before, state) =>
      link.write(() => {
        if (sameValue(before.state, state)) return;
        if (before.edition !== database.breaker.edition) throw new Conflict('fleet/breaker');
        database.breaker = { state, edition: database.newId() };
        database.flush();
        database.emit('breaker', before.state, state);
      }),
    controls: () => link.read(() => database.controls),
    updateControls: (change) =>
      link.write(() => {
        database.controls = change(database.controls);
        database.flush();
        database.emit('controls');
      }),
    seenBy: (node) =>
      link.read(() => {
        const { trip, permits = [] } = database.breaker.state ?? {};
        return { controls: database.controls, breaker: { trip, permits: permits.filter((one) => one.node === node) } };
      }),
  };
}
