import { messageOf, plural } from '../../core/text.js';
import type { Handover } from '../../nvsentinel/handover/handover.js';
import { nodeName, selector, signedCommand, UsageError, type CommonOptions } from '../command.js';
import { HANDBACK_PAUSE, reportTable, withHandover } from '../handover.js';
import { print } from '../output.js';
import { confirm } from '../terminal.js';

interface Options extends CommonOptions {
  selector?: string;
  preview?: boolean;
  yes?: boolean;
}

export default signedCommand(
  'adopt',
  'Take over the nodes that NVSentinel has quarantined, with their faults, marks, attempts and running repairs.',
  'adopt --config lazaret.yaml --preview',
  'adopt gpu-2 --config lazaret.yaml --yes',
)
  .argument('[nodes...]', 'the nodes (default: all)', (name, names: string[] = []) => [...names, nodeName(name)])
  .option('-l, --selector <selector>', 'only nodes with these labels', selector)
  .option('--preview', 'only show what would happen')
  .option('-y, --yes', 'do not ask')
  .action((named: string[], options: Options) => {
    if (named.length > 0 && options.selector) throw new UsageError('name nodes or give --selector, not both');
    return withHandover(options, async (handover, store, config) => {
      const nodes = named.length > 0 ? named : await handover.nodesOf('nvsentinel', options.selector);
      if (nodes.length === 0) return print(options, [], ['NVSentinel has no node in quarantine.']);
      const planned = await handover.adopt(nodes, { preview: true });
      if (options.preview) return print(options, planned, reportTable(planned, 'WOULD BE'));

      await refuseBesideRivals(handover);
      if (!options.yes)
        await confirm(reportTable(planned, 'WOULD BE'), `Go ahead with ${plural(nodes.length, 'node')}?`);
      const reports = await handover.adopt(nodes, { preview: false });
      const paused = (await store.fleet.controls()).pauses.some(({ name }) => name === HANDBACK_PAUSE);
      print(options, reports, [
        ...reportTable(reports, 'RESULT'),
        ...(config.dryRun ? ['In dry run, Lazaret only follows their repairs. Set dryRun: false for the rest.'] : []),
        ...(paused ? [`Repairs are paused since a handback; run lazaret resume ${HANDBACK_PAUSE}.`] : []),
      ]);
      if (reports.some(({ result }) => result === 'skipped')) process.exitCode = 1;
    });
  });

async function refuseBesideRivals(handover: Handover): Promise<void> {
  const rivals = await handover.rivals().catch((error: unknown) => {
    throw new Error(`cannot tell whether NVSentinel's modules have stopped: ${messageOf(error)}`);
  });
  if (rivals.length > 0)
    throw new Error(`NVSentinel would act on the nodes too; first scale to 0: ${rivals.join(', ')}`);
}
