/** The jobs that follow or inform other systems. None of them is in a workflow's way. */
import type { Config } from '../config/schema.js';
import type { TheirStoreSettings } from '../config/sections/neighbours.js';
import { Bookmarks } from '../nvsentinel/store/bookkeeping.js';
import { Follower } from '../nvsentinel/store/follower.js';
import { openTheirStore } from '../nvsentinel/store/their-store.js';
import { repeat } from '../platform/repeat.js';
import { LeaderLease } from '../platform/store/leader-lease.js';
import { Outbox } from '../platform/store/outbox.js';
import type { Store } from '../platform/store/store.js';
import type { Intake } from '../server/events/intake.js';
import { Notifier } from './notifications/notifier.js';
import { Pager } from './notifications/pager.js';

export interface Neighbourhood {
  store: Store;
  config: () => Config;
  /** Present in a process that takes events. */
  intake?: Intake;
  isWorker: boolean;
}

type Loop = (signal: AbortSignal) => Promise<void>;

/** Each job runs until its signal aborts. */
export async function prepareNeighbours(around: Neighbourhood): Promise<Loop[]> {
  const { store, config, intake, isWorker } = around;
  const { nvsentinel, mongodb } = config();
  const outbox = new Outbox(store.db, mongodb.retention);
  const leader = new LeaderLease(store.db, 'neighbours');
  await outbox.createIndexes();
  store.ledgers.keepsAnnouncements = () =>
    Object.values(config().notifications.webhooks).some(({ format }) => format === 'cloudevents');

  const loops: Loop[] = [];
  const settings = (): Config['notifications'] => config().notifications;
  if (isWorker) {
    loops.push(keepLease(leader));
    loops.push(notify('notifications', 250, new Notifier(outbox, settings), leader));
    loops.push(notify('pages', 1000, new Pager(store, settings), leader));
  }
  if (nvsentinel.store && intake) loops.push(await follow(nvsentinel.store, intake, around));
  if (nvsentinel.store?.writeStatus && isWorker) loops.push(await writeStatus(nvsentinel.store, leader, around));
  if (nvsentinel.metrics) loops.push(await showTheirMetrics(leader, around));
  return loops;
}

function keepLease(leader: LeaderLease): Loop {
  return async (signal) => {
    await repeat('duty', 1500, signal, () => leader.claim());
    await leader.giveUp();
  };
}

function notify(job: string, pauseMs: number, notifier: Notifier | Pager, leader: LeaderLease): Loop {
  return async (signal) => {
    await repeat(job, pauseMs, signal, async () => leader.isOurs && notifier.work(signal));
    await notifier.idle();
  };
}

async function follow(settings: TheirStoreSettings, intake: Intake, { store }: Neighbourhood): Promise<Loop> {
  const theirs = openTheirStore(settings);
  const bookmarks = new Bookmarks(store.db);
  // Once the process is ready, no event of theirs is too early for us.
  await bookmarks.open(theirs.events.namespace);
  // Their connectors have checked each sender already.
  const follower = new Follower(theirs.events, bookmarks, (events) => intake.accept(events, "NVSentinel's store"));
  return (signal) =>
    repeat('NVSentinel store', 1000, signal, () => follower.follow(signal)).finally(() => theirs.close());
}

async function writeStatus(
  settings: TheirStoreSettings,
  leader: LeaderLease,
  { store, config }: Neighbourhood,
): Promise<Loop> {
  const [{ StatusWriter }, { openKube }] = await Promise.all([
    import('../nvsentinel/store/status-writer.js'),
    import('../platform/kube/kubeconfig.js'),
  ]);
  const theirs = openTheirStore(settings);
  const kube = openKube(config().kubernetes.kubeconfig);
  const writer = new StatusWriter(theirs.events, store, kube, config);
  return async (signal) => {
    const mayWrite = (): boolean => leader.isOurs && !signal.aborted;
    await repeat('NVSentinel status', 250, signal, async () => mayWrite() && writer.work(mayWrite));
    kube.close();
    await theirs.close();
  };
}

async function showTheirMetrics(leader: LeaderLease, { store, config }: Neighbourhood): Promise<Loop> {
  const [{ countAsNvsentinel }, { hideGauges, showGauges }] = await Promise.all([
    import('../nvsentinel/metrics/counters.js'),
    import('../nvsentinel/metrics/gauges.js'),
  ]);
  countAsNvsentinel(config);
  return (signal) =>
    repeat('NVSentinel metrics', 1000, signal, async () =>
      leader.isOurs ? showGauges(store, config()) : hideGauges(),
    );
}
