import type { Config } from '../config/schema.js';
import type { Handover, Report } from '../nvsentinel/handover/handover.js';
import type { Store } from '../platform/store/store.js';
import { UsageError, type CommonOptions } from './command.js';
import { configFor, namedConfigFile, operatorName, withKube } from './connections.js';
import { heading, type Line } from './output.js';

/** The pause that `handback` leaves on, so that Lazaret starts no repair before it is removed. */
export const HANDBACK_PAUSE = 'handback';

export async function withHandover(
  options: CommonOptions,
  work: (handover: Handover, store: Store, config: Config) => Promise<void>,
): Promise<void> {
  // By the default rules, a node could be adopted that serve would then release.
  if (!namedConfigFile(options)) throw new UsageError('give --config with the config that serve uses');
  const config = await configFor(options);
  const [{ Handover }, { Store }] = await Promise.all([
    import('../nvsentinel/handover/handover.js'),
    import('../platform/store/store.js'),
  ]);
  await withKube(config, async (kube) => {
    const store = await Store.open(config.mongodb);
    await work(new Handover(store, kube, config, operatorName(options)), store, config).finally(() => store.close());
  });
}

export function reportTable(reports: Report[], title: string): Line[] {
  return [heading('NODE', title, 'WHY'), ...reports.map(({ node, result, why }) => [node, result, why])];
}
