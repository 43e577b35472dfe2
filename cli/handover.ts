import type { Config } from '../config/schema.js';
import type { Handover, Report } from '../nvsentinel/handover/handover.js';
import { UsageError, type CommonOptions } from './command.js';
import { configFor, namedConfigFile, operatorName, withKube } from './connections.js';
import { heading, type Line } from './output.js';

/** These work with the caller's own rights over NVSentinel, so they have no route in the API. The audit has them too. */
export async function withHandover(
  action: 'adopt' | 'handback',
  options: CommonOptions & { preview?: boolean; selector?: string },
  work: (handover: Handover, config: Config) => Promise<void>,
): Promise<void> {
  // By the default rules, a node could be adopted that serve would then release.
  if (!namedConfigFile(options)) throw new UsageError('give --config with the config that serve uses');
  const config = await configFor(options);
  const [{ Handover }, { openTheirStore }, { Store }, { audited }] = await Promise.all([
    import('../nvsentinel/handover/handover.js'),
    import('../nvsentinel/store/their-store.js'),
    import('../platform/store/store.js'),
    import('../client/perform.js'),
  ]);
  await withKube(config, async (kube) => {
    const settings = config.nvsentinel.store;
    const theirs = settings && { ...openTheirStore(settings), writeStatus: settings.writeStatus };
    const store = await Store.open(config.mongodb);
    const handover = new Handover(store, kube, config, theirs, operatorName(options));
    const { preview, selector } = options;
    const signature = { by: operatorName(options), verified: false, via: 'direct' } as const;
    const order = { ...signature, action, nodes: [], reason: '', terms: { ...(selector && { selector }) } };
    const run = (): Promise<void> => work(handover, config);
    await (preview ? run() : audited(store, order, run, { warn: console.error })).finally(() =>
      Promise.all([store.close(), theirs?.close()]),
    );
  });
}

export function reportTable(reports: Report[], title: string): Line[] {
  return [heading('NODE', title, 'WHY'), ...reports.map(({ node, result, why }) => [node, result, why])];
}
