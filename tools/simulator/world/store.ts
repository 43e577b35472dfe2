import { sameValue } from '../../../core/equality.js';
import type { Ledger } from '../../../core/ledger.js';
import { recordOfClosed } from '../../../core/report/recording.js';
import { compareText } from '../../../core/text.js';
import { Conflict, retryOnConflict } from '../../../platform/store/documents.js';
import { sameReports, stemOf } from '../../../platform/store/editions.js';
import type { Store } from '../../../platform/store/store.js';
import { newWake } from '../../../platform/store/wakes.js';
import type { Database } from './database.js';
import { incidentsOver } from './incidents.js';
import { maintenanceNodesOver, maintenancesOver } from './maintenances.js';
import type { Link } from './network.js';

type Part<Name extends keyof Store> = Partial<Store[Name]>;

/** The methods of `Store` that activities and operators use. */
export function storeOver(database: Database, link: Link): Store {
  const journal: Part<'journal'> = {
    pendingFor: (node) => link.read(() => [...database.pendingFor(node).values()]),
  };
  const history: Part<'history'> = { add: () => Promise.resolve(), addSoon: () => undefined };
  const absent: Part<'absent'> = {
    expire: () => Promise.resolve(),
    setAside: (nodes) =>
      link.write(() => {
        for (const node of nodes) {
          const { episode, hold, planned } = database.stored(node).ledger;
          if (episode ?? hold ?? planned) continue;
          overwrite(database, node, { urgent: false, faulty: false, awaitsMarksSince: undefined });
          database.awaitingPass.delete(node);
        }
      }),
  };
  const records: Part<'records'> = {
    past: (_node, hardware) =>
      link.read(() =>
        [...database.records.values()].filter((one) => one.hardware.some((key) => hardware.includes(key))),
      ),
  };
  const [ledgers, wakes, fleet] = [ledgersOver, wakesOver, fleetOver].map((over) => over(database, link));
  const planned = {
    maintenances: maintenancesOver(database, link),
    maintenanceNodes: maintenanceNodesOver(database, link),
  };
  return {
    journal,
    history,
    absent,
    records,
    incidents: incidentsOver(database, link),
    ledgers,
    wakes,
    fleet,
    ...planned,
  } as Store;
}

function overwrite(database: Database, node: string, change: Partial<Ledger>): void {
  const { ledger, revision } = database.stored(node);
  const changed = { ledger: { ...ledger, ...change }, revision: revision + 1, edition: database.newId() };
  database.write(database.ledgers, node, changed);
}

function ledgersOver(database: Database, link: Link): Part<'ledgers'> {
  const where = (matches: (ledger: Ledger) => unknown): Promise<Ledger[]> =>
    link.read(() => [...database.ledgers.values()].map(({ ledger }) => ledger).filter(matches));
  const isOpen = ({ episode, faulty, hold, planned }: Ledger): unknown => episode ?? hold ?? planned ?? faulty;
  const names = (ledgers: Ledger[]): string[] => ledgers.map(({ node }) => node);

  const read: Store['ledgers']['read'] = (node) => link.read(() => database.stored(node));
  const save: Store['ledgers']['save'] = async (before, changed, options = {}) => {
    const { wake: reason, repeatable, confirm, isRepeat } = options;
    const { node } = changed;
    if (!reason && !confirm && sameValue(before.ledger, changed)) return before;
    return link.write(() => {
      const present = database.stored(node);
      const overRepeats = options.overRepeats && sameReports(before.ledger, changed);
      const isUnchanged = overRepeats
        ? stemOf(present.edition ?? '') === stemOf(before.edition ?? '')
        : present.edition === before.edition && present.revision === before.revision;
      if (!isUnchanged) throw new Conflict(`ledgers/${node}`);
      const { faults, clears, evidence } = overRepeats ? present.ledger : changed;
      const edition = (isRepeat && before.edition ? `${stemOf(before.edition)}/` : '') + database.newId();
      const after = {
        ledger: { ...changed, faults, clears, ...(evidence && { evidence }) },
        revision: present.revision + 1,
        edition,
      };
      database.write(database.ledgers, node, after);
      const record = recordOfClosed(before.ledger, changed, Date.now());
      if (record) database.write(database.records, record.id, record);
      if (!repeatable) database.flush();
      database.emit('ledger', present, after);
      if (reason?.awaitsPass) database.emit('wakeDeferred', node, reason.dueInMs ?? 0);
      else if (reason) database.emit('wake', node, reason.signal);
      return { ledger: changed, revision: before.revision + 1, edition, wake: reason && newWake(reason) };
    });
  };
  // The one query that goes to the collection itself is that of `runningRepairs`.
  const find = ({ _id }: { _id: { $nin: string[] } }): object => ({
    toArray: async () => {
      const running = await where(
        ({ node, episode, orders }) =>
          episode &&
          !_id.$nin.includes(node) &&
          orders.some(
            ({ purpose, state, task }) => purpose === 'repair' && state === 'running' && task.needsPermit !== false,
          ),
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
    urgent: async () => (await where(({ urgent }) => urgent)).map(({ node }) => ({ node, bytes: 0 })),
    endUrgency: (nodes) =>
      link.write(() => {
        for (const node of nodes) if (database.stored(node).ledger.urgent) overwrite(database, node, { urgent: false });
      }),
    async ofInterest(matches) {
      const unowed = await where(
        (ledger) => !database.awaitingPass.has(ledger.node) && (ledger.faults[0] ?? isOpen(ledger)),
      );
      return names(unowed.filter(matches)).sort(compareText);
    },
    ofInterestAmong: (nodes, matches) => link.read(() => nodes.filter((node) => matches(database.stored(node).ledger))),
    claims: (nodes) => link.read(() => nodes.map((node) => database.stored(node).ledger)),
  };
}

function wakesOver(database: Database, link: Link): Part<'wakes'> {
  const wake = (nodes: string[]): void => nodes.forEach((node) => database.emit('wake', node, 'wake'));
  return {
    add: async (nodes) => (nodes.length > 0 ? link.write(() => wake(nodes)) : undefined),
    bringForward: (nodes) =>
      link.write(() => {
        const isMeant = (node: string): boolean => nodes === 'all' || !database.stored(node).ledger.urgent;
        for (const node of Array.isArray(nodes) ? nodes : [...database.awaitingPass].filter(isMeant))
          database.bringForward(node);
      }),
    owedNames: () => link.read(() => [...database.awaitingPass]),
    // The filter names some nodes, and asks for a fault, a hold or an episode.
    addWhere: ({ _id }) =>
      link.write(() => {
        const named = (_id as { $in: string[] }).$in.filter((node) => !database.awaitingPass.has(node));
        const ledgers = named.map((node) => database.stored(node).ledger);
        const nodes = ledgers
          .filter(({ episode, hold, faults }) => episode ?? hold ?? faults[0])
          .map(({ node }) => node);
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
