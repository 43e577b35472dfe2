import type { Operations } from '../client/operations/index.js';
import type { Installation, TemporalAccess } from '../client/context.js';
import type { Config } from '../config/schema.js';
import { printable } from '../core/text.js';
import type { Kube } from '../platform/kube/api.js';
import { UsageError, type OperatorOptions } from './command.js';
import { configFor, operatorName } from './connections.js';
import { readCredential } from './input.js';

type Work<T> = (operations: Operations) => Promise<T>;

/** Through the API if a server is named, and else directly. A `--config` outranks the variable, as for an outage. */
export function withOperations<T>(options: OperatorOptions, work: Work<T>): Promise<T> {
  const server = options.server ?? (options.config === undefined ? process.env.LAZARET_SERVER || undefined : undefined);
  if (server !== undefined) return throughApi(server, options, work);
  if (options.tokenFile ?? options.caFile) throw new UsageError('--token-file and --ca-file need --server');
  return directly(options, work);
}

async function throughApi<T>(server: string, options: OperatorOptions, work: Work<T>): Promise<T> {
  const { connectApi } = await import('../client/remote.js');
  const { tokenFile = process.env.LAZARET_TOKEN_FILE || undefined, caFile = process.env.LAZARET_CA_FILE || undefined } =
    options;
  const [token, ca] = await Promise.all([readCredential(tokenFile), readCredential(caFile)]);
  if (token === '') throw new UsageError(`${tokenFile} holds no token`);
  if (token && options.by) warn('--by is ignored where a token says who you are');
  return work(connectApi({ server, token, ca, by: operatorName(options), warn }));
}

/** Kubernetes and Temporal are opened only for an operation that needs them. */
async function directly<T>(options: OperatorOptions, work: Work<T>): Promise<T> {
  const [config, { Store }, { directOperations }] = await Promise.all([
    configFor(options),
    import('../platform/store/store.js'),
    import('../client/perform.js'),
  ]);
  const store = await Store.open(config.mongodb);
  let kube: Promise<Kube> | undefined;
  let temporal: Promise<TemporalAccess> | undefined;
  const cluster = { kube: () => (kube ??= openKube(config)) };
  const installation: Installation = {
    store,
    config: () => config,
    cluster,
    reconciler: async () =>
      new (await import('../worker/reconcile/index.js')).Reconciler(store, await cluster.kube(), config),
    temporal: () => (temporal ??= openTemporal(config)),
  };
  try {
    return await work(directOperations(installation, operatorName(options), warn));
  } finally {
    await Promise.allSettled([
      store.close(),
      kube?.then((open) => open.close()),
      temporal?.then(({ client }) => client.connection.close()),
    ]);
  }
}

async function openKube({ kubernetes }: Config): Promise<Kube> {
  return (await import('../platform/kube/kubeconfig.js')).openKube(kubernetes.kubeconfig);
}

async function openTemporal(config: Config): Promise<TemporalAccess> {
  const { explainTemporalError, temporalClient, temporalTarget } = await import('../config/temporal.js');
  const target = temporalTarget(config);
  const explain = (error: unknown): string => explainTemporalError(target, error);
  return { client: temporalClient(target), taskQueue: config.temporal.taskQueue, explain };
}

const warned = new Set<string>();

/** Each once, since a watch asks again and again. */
function warn(text: string): void {
  if (!warned.has(text)) console.error(`warning: ${printable(text)}`);
  warned.add(text);
}
