import { HANDBACK_PAUSE } from '../../core/controls.js';
import { followsPool, POOL_SELECTOR } from '../../core/marks/pool.js';
import { plural } from '../../core/text.js';
import type { Handover, Report } from '../../nvsentinel/handover/handover.js';
import { duration, selector, signedCommand, UsageError, type CommonOptions } from '../command.js';
import { operatorName } from '../connections.js';
import { reportTable, withHandover } from '../handover.js';
import { print, render } from '../output.js';
import { confirm } from '../terminal.js';

interface Options extends CommonOptions {
  selector?: string;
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
  'handback --config lazaret.yaml --selector pool=a',
)
  .option('-l, --selector <selector>', 'only the nodes of the pool that have these labels', selector)
  .option('--release', 'return faulty nodes to service instead, except those on hold or opted out')
  .option('--timeout <duration>', 'how long to wait for repairs (default: 1h)', duration)
  .option('--preview', 'only show what would happen')
  .option('-y, --yes', 'do not ask')
  .action((options: Options) => withHandover('handback', options, (handover) => run(handover, options)));

async function run(handover: Handover, options: Options): Promise<void> {
  const { release: releaseFaulty = false, timeout = HOUR_MS, selector: scope = '' } = options;
  const sharesFleet = followsPool(handover.policy.enforceSelector);
  if (scope && !sharesFleet)
    throw new UsageError(
      `--selector needs enforceSelector: ${POOL_SELECTOR}, or Lazaret would go on acting on those nodes`,
    );
  const [{ awaitsHandback, handBackNodes, previewHandback }, { setToStartAfresh }, { Fleet }] = await Promise.all([
    import('../../nvsentinel/handover/hand-back-nodes.js'),
    import('../../nvsentinel/handover/modules.js'),
    import('../../client/fleet.js'),
  ]);
  const ours = (): Promise<string[]> => handover.nodesWhere(awaitsHandback, scope);

  if (options.preview || !options.yes) {
    const planned = await previewHandback(handover, await ours(), releaseFaulty);
    const { reports } = await withWhatTheyMissed(handover, planned, { ...options, preview: true });
    const preview = reports.length > 0 ? reportTable(reports, 'WOULD BE') : ['Lazaret has marked no node.'];
    if (options.preview) return print(options, reports, preview);
    await confirm(preview, `Pause repairs and hand back ${plural(reports.length, 'node')}?`);
  }

  const fleet = new Fleet(handover.store, operatorName(options));
  await fleet.pause(HANDBACK_PAUSE, 'the nodes are being handed back', scope);
  await setToStartAfresh(handover.kube, handover.policy);
  const left = await handBackNodes(handover, await ours(), { releaseFaulty, timeout, onWait: progress() });
  const { reports, toStart } = await withWhatTheyMissed(handover, left, options);
  const count = (wanted: Report['result']): number => reports.filter(({ result }) => result === wanted).length;
  const [busy, stranded] = [count('busy'), count('stranded')];
  // Without their labels, the nodes are outside enforceSelector.
  const isOver = sharesFleet && busy === 0;
  if (isOver) await fleet.resume(HANDBACK_PAUSE, 'the nodes have been handed back');
  print(options, reports, [
    ...(reports.length > 0
      ? reportTable(reports, 'RESULT')
      : ['Lazaret has marked no node, and knows of no fault that NVSentinel has missed.']),
    ...(busy > 0 ? [`Still ours: ${plural(busy, 'node')}. Keep lazaret serve running, and run this again.`] : []),
    ...(stranded > 0 ? [`Neither system acts on ${plural(stranded, 'node')}.`] : []),
    ...(isOver
      ? []
      : [
          `Repairs stay paused until lazaret resume ${HANDBACK_PAUSE}. New faults are quarantined unless dryRun is set.`,
        ]),
  ]);
  if (toStart && (handover.policy.dryRun || sharesFleet))
    throw new Error(`neither system would act on a new fault; ${toStart}`);
  if (busy + stranded > 0) process.exitCode = 1;
}

/** `toStart` is what a person must do before NVSentinel takes over. */
async function withWhatTheyMissed(
  handover: Handover,
  reports: Report[],
  options: Options,
): Promise<{ reports: Report[]; toStart?: string }> {
  const { release, selector = '', timeout = HOUR_MS, preview = false } = options;
  if (release) return { reports };
  const { PassOn } = await import('../../nvsentinel/handover/pass-on.js');
  const passOn = await PassOn.prepare(handover, { selector, timeout, preview });
  const missed = await passOn.run(reports.map(({ node }) => node));
  const byNode = new Map([...reports, ...missed].map((report) => [report.node, report]));
  return { reports: [...byNode.values()], toStart: passOn.toStart };
}

/** Says once what each node waits for. */
function progress(): (waiting: Report[]) => void {
  const said = new Set<string>();
  return (waiting) => {
    const lines = waiting.map(({ node, why }) => `${node} waits for ${why}`).filter((line) => !said.has(line));
    for (const line of lines) said.add(line);
    if (lines.length > 0) console.error(render(lines));
  };
}
