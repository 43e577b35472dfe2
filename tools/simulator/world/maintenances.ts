import { compareMembers } from '../../../core/maintenance/running-order.js';
import { sameValue } from '../../../core/equality.js';
import type { Member } from '../../../core/maintenance/maintenance.js';
import { Conflict } from '../../../platform/store/documents.js';
import type { Store } from '../../../platform/store/store.js';
import type { Database } from './database.js';
import type { Link } from './network.js';

/** The maintenances of `Store`. They have no workflows here, so whoever starts one takes its turns. */
export function maintenancesOver(database: Database, link: Link): Partial<Store['maintenances']> {
  const { maintenances } = database;
  return {
    read: (name) => link.read(() => maintenances.get(name)),
    list: () => link.read(() => [...maintenances.values()].map(({ maintenance }) => maintenance)),
    save: (before, maintenance) =>
      link.write(() => {
        if (sameValue(before?.maintenance, maintenance)) return;
        const { name } = maintenance;
        if (before?.revision !== maintenances.get(name)?.revision) throw new Conflict(`maintenances/${name}`);
        maintenances.set(name, { maintenance, revision: (before?.revision ?? 0) + 1 });
        database.flush();
      }),
    wake: () => Promise.resolve(),
  };
}

export function maintenanceNodesOver(database: Database, link: Link): Partial<Store['maintenanceNodes']> {
  const membersOf = (id: string, state?: Member['state']): Member[] =>
    (database.maintenanceNodes.get(id) ?? []).filter((member) => member.state === (state ?? member.state));
  const rewrite = (id: string, change: (members: Member[]) => Member[]): Promise<void> =>
    link.write(() => {
      database.maintenanceNodes.set(id, change(membersOf(id)));
      database.flush();
    });
  return {
    add: (id, members) => rewrite(id, () => members),
    all: (id) => link.read(() => membersOf(id)),
    waiting: (id, by, limit) =>
      link.read(() =>
        membersOf(id, 'waiting')
          .sort(by === 'line' ? compareMembers : (a, b) => a.lookedAt - b.lookedAt)
          .slice(0, limit),
      ),
    open: (id) => link.read(() => membersOf(id, 'failed').filter(({ open }) => open)),
    async change(id, changes) {
      const changed = (member: Member): Member =>
        changes.reduce<Member>((soFar, change) => {
          const { node, handover } = change;
          const applies = handover === undefined ? soFar.state === 'waiting' : (soFar.handover ?? 0) <= handover;
          return node === soFar.node && applies ? { ...soFar, ...change } : soFar;
        }, member);
      if (changes.length > 0) await rewrite(id, (members) => members.map(changed));
    },
    takeUpSkipped: (id) =>
      rewrite(id, (members) =>
        members.map((member) =>
          member.state === 'skipped'
            ? { ...member, state: 'waiting', deferred: false, unavailable: undefined }
            : member,
        ),
      ),
    tally: (id, round) =>
      link.read(() => {
        const count = (state: Member['state']): number => membersOf(id, state).length;
        const failedThisRound = membersOf(id, 'failed').filter((member) => member.round === round).length;
        return {
          waiting: count('waiting'),
          done: count('done'),
          failed: count('failed'),
          skipped: count('skipped'),
          failedThisRound,
        };
      }),
    maintenanceIds: () => Promise.resolve([]),
  };
}
