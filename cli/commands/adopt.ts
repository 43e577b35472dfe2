import { HANDBACK_PAUSE } from '../../core/controls.js';
import { POOL_SELECTOR } from '../../core/marks/pool.js';
import { selects } from '../../core/selector.js';
import { messageOf, plural } from '../../core/text.js';
import type { Handover } from '../../nvsentinel/handover/handover.js';
import type { Module } from '../../nvsentinel/handover/modules.js';
import { nodeName, selector, signedCommand, UsageError, type CommonOptions } from '../command.js';
import { reportTable, withHandover } from '../handover.js';
import { print } from '../output.js';
import { confirm } from '../terminal.js';

interface Options extends CommonOptions {
  selector?: string;
  preview?: boolean;
  yes?: boolean;
}

const TO_SHARE = `To switch some nodes while their modules keep the rest, set enforceSelector: ${POOL_SELECTOR}`;

export default signedCommand(
  'adopt',
  'Take over the nodes that NVSentinel has quarantined, with their faults, marks, attempts and running repairs.',
  'adopt --config lazaret.yaml --preview',
  'adopt gpu-2 --config lazaret.yaml --yes',
  'adopt --selector pool=a --config lazaret.yaml',
)
  .argument('[nodes...]', 'the nodes (default: all)', (name, names: string[] = []) => [...names, nodeName(name)])
  .option('-l, --selector <selector>', 'only nodes with these labels', selector)
  .option('--preview', 'only show what would happen')
  .option('-y, --yes', 'do not ask')
  .action((named: string[], options: Options) => {
    if (named.length > 0 && options.selector) throw new UsageError('name nodes or give --selector, not both');
    return withHandover('adopt', options, (handover) => run(handover, named, options));
  });

async function run(handover: Handover, named: string[], options: Options): Promise<void> {
  const [{ adoptNodes, awaitsAdoption }, { openPool }] = await Promise.all([
    import('../../nvsentinel/handover/adopt-nodes.js'),
    import('../../nvsentinel/handover/pool.js'),
  ]);
  const pool = await openPool(handover, () => modulesOf(handover));
  if (pool && named.length === 0 && !options.selector)
    throw new UsageError("NVSentinel's modules keep the other nodes, so name the nodes to adopt or give --selector");
  const nodes =
    named.length > 0 ? named : await handover.nodesWhere((node) => awaitsAdoption(node, pool), options.selector);
  const planned = await adoptNodes(handover, nodes, { pool, preview: true });
  const none = pool ? 'No such node is left to adopt.' : 'NVSentinel has no node in quarantine.';
  if (options.preview) return print(options, planned, nodes.length > 0 ? reportTable(planned, 'WOULD BE') : [none]);

  if (!pool) await refuseBesideRivals(handover);
  if (!options.yes && nodes.length > 0)
    await confirm(reportTable(planned, 'WOULD BE'), `Go ahead with ${plural(nodes.length, 'node')}?`);
  const reports = await adoptNodes(handover, nodes, { pool, preview: false });
  const paused = (await handover.store.fleet.controls()).pauses.some(({ name }) => name === HANDBACK_PAUSE);
  print(options, reports, [
    ...(nodes.length > 0 ? reportTable(reports, 'RESULT') : [none]),
    ...(handover.policy.dryRun
      ? ['In dry run, Lazaret only follows their repairs. Set dryRun: false for the rest.']
      : []),
    ...(paused ? [`Repairs are paused since a handback; run lazaret resume ${HANDBACK_PAUSE}.`] : []),
  ]);
  if (reports.some(({ result }) => result === 'skipped')) process.exitCode = 1;
  if (!pool) await refuseGap(handover);
}

async function modulesOf({ kube }: Handover): Promise<Module[]> {
  const { findModules } = await import('../../nvsentinel/handover/modules.js');
  return findModules(kube).catch((error: unknown) => {
    throw new Error(`cannot tell whether NVSentinel's modules have stopped: ${messageOf(error)}`);
  });
}

async function refuseBesideRivals(handover: Handover): Promise<void> {
  const { nameModules, rivalsAmong } = await import('../../nvsentinel/handover/modules.js');
  const rivals = rivalsAmong(await modulesOf(handover), handover.policy);
  if (rivals.length > 0)
    throw new Error(`NVSentinel would act on the nodes too; first scale to 0: ${nameModules(rivals)}. ${TO_SHARE}`);
}

/** Their modules are stopped, so a node that Lazaret only watches has nobody. */
async function refuseGap(handover: Handover): Promise<void> {
  const { enforceSelector } = handover.policy;
  const outside = enforceSelector
    ? await handover.nodesWhere(({ metadata }) => !selects(enforceSelector, metadata.labels))
    : [];
  if (outside.length > 0)
    throw new Error(
      `neither system protects the ${plural(outside.length, 'node')} outside enforceSelector. ${TO_SHARE}`,
    );
}
