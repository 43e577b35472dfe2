import { plural } from '../../core/text.js';
import type { Report } from '../../nvsentinel/handover/handover.js';
import { duration, signedCommand, type CommonOptions } from '../command.js';
import { operatorName } from '../connections.js';
import { HANDBACK_PAUSE, reportTable, withHandover } from '../handover.js';
import { print, render } from '../output.js';
import { confirm } from '../terminal.js';

interface Options extends CommonOptions {
  release?: boolean;
  timeout?: number;
  preview?: boolean;
  yes?: boolean;
}

const HOUR_MS = 3_600_000;

export default signedCommand(
  'handback',
  "Leave Lazaret's nodes before an uninstall: pause repairs, wait for those that run, and leave faulty nodes to NVSentinel.",
  'handback --config lazaret.yaml --preview',
  'handback --config lazaret.yaml --release --yes',
)
  .option('--release', 'return faulty nodes to service instead, except those on hold or opted out')
  .option('--timeout <duration>', 'how long to wait for repairs (default: 1h)', duration)
  .option('--preview', 'only show what would happen')
  .option('-y, --yes', 'do not ask')
  .action((options: Options) =>
    withHandover(options, async (handover, store) => {
      const { release: releaseFaulty = false, timeout = HOUR_MS } = options;
      const planned = await handover.previewHandback(await handover.nodesOf('lazaret'), releaseFaulty);
      const preview = planned.length > 0 ? reportTable(planned, 'WOULD BE') : ['Lazaret has marked no node.'];
      if (options.preview) return print(options, planned, preview);
      if (!options.yes) await confirm(preview, `Pause repairs and hand back ${plural(planned.length, 'node')}?`);

      const { Fleet } = await import('../../client/fleet.js');
      await new Fleet(store, operatorName(options)).pause(HANDBACK_PAUSE, 'the nodes are being handed back');
      const terms = { releaseFaulty, timeout, onWait: progress() };
      const reports = await handover.handBack(await handover.nodesOf('lazaret'), terms);
      const busy = reports.filter(({ result }) => result === 'busy').length;
      print(options, reports, [
        ...(reports.length > 0 ? reportTable(reports, 'RESULT') : []),
        ...(busy > 0 ? [`Still ours: ${plural(busy, 'node')}. Keep lazaret serve running, and run this again.`] : []),
        `Repairs stay paused until lazaret resume ${HANDBACK_PAUSE}. New faults are quarantined unless dryRun is set.`,
      ]);
      if (busy > 0) process.exitCode = 1;
    }),
  );

/** Says once what each node waits for. */
function progress(): (waiting: Report[]) => void {
  const said = new Set<string>();
  return (waiting) => {
    const lines = waiting.map(({ node, why }) => `${node} waits for ${why}`).filter((line) => !said.has(line));
    for (const line of lines) said.add(line);
    if (lines.length > 0) console.error(render(lines));
  };
}
