import { setMaxListeners } from 'node:events';
import { explainTemporalError, temporalClient, temporalTarget } from '../config/temporal.js';
import { BreakerHandle } from '../contract/breaker-handle.js';
import { Dispatcher, type Outlets } from '../ingest/dispatcher.js';
import { NodeLookup } from '../ingest/node-lookup.js';
import { repeat } from '../platform/repeat.js';
import { Store } from '../platform/store/store.js';
import { failureLog } from '../platform/telemetry/failure-log.js';
import { log } from '../platform/telemetry/log.js';
import { explainMongoError } from '../platform/telemetry/mongo-failure.js';
import { Intake } from '../server/events/intake.js';
import { Listeners, type Services } from '../server/listeners.js';
import { LiveConfig } from './live-config.js';
import { prepareNeighbours } from './neighbours.js';
import { PassCaller } from './wakeups/pass-caller.js';
import { Signaller } from './wakeups/signaller.js';

export type Role = 'all' | 'ingest' | 'worker';

const SIGNAL_POLL_MS = 100;
const BACKLOG_POLL_MS = 1000;

/** Runs Lazaret until `stop` aborts. Only MongoDB has to be up at the start; the other servers are waited for. */
export async function serve(configFile: string | undefined, role: Role, stop: AbortSignal): Promise<void> {
  const config = new LiveConfig(configFile);
  const settings = config.current;
  const target = temporalTarget(settings);
  const repairs = role === 'ingest' ? undefined : new (await import('./repair-worker.js')).RepairWorker(config, target);
  const listeners = await Listeners.prepare(settings, { isWorker: !!repairs });
  const store = await Store.open(settings.mongodb);
  const temporal = temporalClient(target);

  const { taskQueue } = settings.temporal;
  const reporter = (job: string): ((error: unknown) => void) => {
    const report = failureLog(job);
    return (error) => report(explainMongoError(error) ?? explainTemporalError(target, error));
  };
  const signaller = new Signaller(store, temporal, taskQueue, reporter('signals'));
  const pass = new PassCaller(new BreakerHandle(temporal, taskQueue), store, reporter('protection'));
  const outlets: Outlets = { signal: (owed) => signaller.send(owed), askForPass: () => pass.ask() };
  const nodes = new NodeLookup(settings.kubernetes.kubeconfig);
  const dispatcher = new Dispatcher(
    store,
    outlets,
    () => config.current,
    (name) => nodes.find(name),
  );
  const checkReady = async (): Promise<void> => {
    await store.ping();
    if (role === 'worker' && !repairs?.polling) throw new Error('not polling Temporal yet');
  };
  const intake = new Intake(dispatcher);
  const services: Services = {
    store,
    checkReady,
    intake: role === 'worker' ? undefined : intake,
    installation: repairs && {
      store,
      config: () => config.current,
      cluster: repairs.cluster,
      reconciler: () => repairs.reconcilerOver(store),
      temporal: () => ({ client: temporal, taskQueue, explain: (error) => explainTemporalError(target, error) }),
    },
    alertSettings: () => config.current.alertmanager,
  };

  const ending = new AbortController();
  const signal = AbortSignal.any([stop, ending.signal]);
  setMaxListeners(0, signal);
  let loops: Promise<void>[] = [];
  try {
    await store.createIndexes();
    const neighbours = await prepareNeighbours({ ...services, config: () => config.current, isWorker: !!repairs });
    log.info({ role, address: await listeners.open(services), dryRun: settings.dryRun }, 'serving');
    loops = [
      ...neighbours.map((loop) => loop(signal)),
      listeners.maintain(services, signal),
      repeat('signals', SIGNAL_POLL_MS, signal, () => signaller.sendDue()),
      repeat('backlog', BACKLOG_POLL_MS, signal, async () => nodes.hasJustFailed || dispatcher.foldAbandoned()),
      repeat('claims', BACKLOG_POLL_MS, signal, () => dispatcher.renewClaims()),
      ...(repairs ? [repairs.run({ store, temporal, signaller, intake }, signal)] : []),
    ];
    await Promise.race(loops);
  } finally {
    ending.abort();
    config.stop();
    await Promise.allSettled([listeners.close(), ...loops]);
    await Promise.all([dispatcher.close(), signaller.close()]);
    await Promise.allSettled([store.close(), nodes.close(), temporal.connection.close()]);
  }
}
