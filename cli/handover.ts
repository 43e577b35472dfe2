import type { Config } from '../config/schema.js';
import type { Handover, Report } from '../ingest/nvsentinel/handover.js';
import type { Store } from '../store/store.js';
import type { CommonOptions } from './command.js';
import { configFor, operatorName, withKube } from './connections.js';
import { heading, type Line } from './output.js';

/** The pause that `handback` leaves on, so that Lazaret starts no repair before it is removed. */
export const HANDBACK_PAUSE = 'handback';

export async function withHandover(
  options: CommonOptions,
  work: (handover: Handover, store: Store, config: Config) => Promise<void>,
): Promise<void> {
  const config = await configFor(options);
  const [{ Handover }, { Store }] = await Promise.all([
    import('../ingest/nvsentinel/handover.js'),
    import('../store/store.js'),
  ]);
  await withKube(config, async (kube) => {
    const store = await Store.open(config.mongodb);
    await work(new Handover(store, kube, config, operatorName(options)), store, config).finally(() => store.close());
  });
}

export function reportTable(reports: Report[], title: string): Line[] {
  return [heading('NODE', title, 'WHY'), ...reports.map(({ node, result, why }) => [node, result, why])];
}
