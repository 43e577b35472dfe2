import { healthEvent } from '../../core/event.js';
import { parseConfig } from '../../config/load.js';
import { stampAt } from '../../core/stamp.js';
import { OptOutLog } from '../../nvsentinel/compare/opt-out-log.js';
import { Bookmarks, Sessions } from '../../nvsentinel/store/bookkeeping.js';
import { Store } from '../../platform/store/store.js';
import type { Rig } from '../support/rig.js';

export const THEIR_EVENTS = 'HealthEventsDatabase.HealthEvents';

/** Stores, with the product's own code, what no scene leaves behind. `serve` must have stopped. */
export async function storeLeftovers(rig: Rig) {
  const store = await Store.open({ uri: rig.servers.mongoUri, database: rig.db.databaseName, retention: 0 });

  // What an outage leaves: an event that is not folded, and a signal that is not sent.
  const check = { agent: 'gpu-health-monitor', checkName: 'Late', generatedTimestamp: stampAt(Date.now()) };
  await store.journal.append([healthEvent({ nodeName: 'unfolded', isFatal: true, ...check })]).next();
  await store.wakes.add(['held'], 'unsent');

  // What takes an agent, or NVSentinel's store.
  await store.agents.hear('released');
  const bookmarks = new Bookmarks(store.db);
  await bookmarks.open(THEIR_EVENTS);
  await bookmarks.move(THEIR_EVENTS, { _data: '82' }, new Date());
  await new Sessions(store.db).save('draining', 1, ['0123456789abcdef01234567']);
  await new OptOutLog(store.db).look(
    new Map([['opted-out', await rig.node('opted-out')]]),
    parseConfig({}),
    Date.now(),
  );
  await store.close();
}
