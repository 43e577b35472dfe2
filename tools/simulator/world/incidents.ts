import { isOpen } from '../../../core/incidents/incident.js';
import { symptomKeys } from '../../../core/incidents/symptoms.js';
import { Conflict } from '../../../platform/store/documents.js';
import type { Store } from '../../../platform/store/store.js';
import type { Database } from './database.js';
import type { Link } from './network.js';

export function incidentsOver(database: Database, link: Link): Partial<Store['incidents']> {
  const { incidents, ledgers } = database;
  return {
    read: (key) => link.read(() => incidents.get(key) ?? { revision: 0 }),
    save: ({ revision }, incident) =>
      link.write(() => {
        if (revision !== (incidents.get(incident.key)?.revision ?? 0)) throw new Conflict(`incidents/${incident.key}`);
        incidents.set(incident.key, { incident, revision: revision + 1 });
        database.flush();
      }),
    list: (which) =>
      link.read(() =>
        [...incidents.values()].flatMap(({ incident }) =>
          incident && (which === 'all' || isOpen(incident)) ? incident : [],
        ),
      ),
    reporters: (key) =>
      link.read(() =>
        [...ledgers.values()]
          .map(({ ledger }) => ledger)
          .filter((ledger) => symptomKeys(ledger).some((own) => own === (key ?? own))),
      ),
  };
}
