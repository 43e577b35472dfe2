import { InvalidArgumentError, Option } from 'commander';
import { messageOf, plural, printable } from '../../core/text.js';
import { ROLES, type ClusterRole } from '../../core/validation.js';
import type { Request } from '../../validator/check.js';
import type { Report } from '../../validator/report.js';
import { command, nodeName } from '../command.js';
import { configFor, readNode, withKube } from '../connections.js';
import { print } from '../output.js';
import { receiverFor, sending, type ReceiverOptions } from '../receiver.js';
import { untilInterrupted } from '../terminal.js';
import { validationTable } from '../validation-table.js';

interface Options extends ReceiverOptions {
  role?: ClusterRole;
  node?: string;
  preflight?: true;
  requireSummary?: true;
  startupGate?: true;
  emitEvents?: true;
}

/** Tells a Job that the run worked, so that trying again is pointless. */
const PUBLISHED_NOT_READY = 3;

export default sending(
  command(
    'validate',
    'Check whether the cluster, or one node, is fit for work. It needs only Kubernetes.',
    'validate --role control-plane --config examples/nvcf-control-plane.yaml',
    'validate --node gpu-17',
  )
    .option('--role <role>', `${ROLES.join(' or ')} (default: validation.role)`, role)
    .option('--node <name>', 'check only the GPUs and the network of this node, even if it is cordoned', nodeName)
    .option('--preflight', 'write no summary ConfigMap')
    .addOption(
      new Option('--require-summary', 'exit 1 if the summary cannot be written, and 3 if it says not ready').conflicts([
        'preflight',
        'node',
      ]),
    )
    .option('--startup-gate', 'exit 0 unless a critical check was seen to fail')
    .option('--emit-events', 'send a fault for each broken node, and a clear for each that passes'),
).action(async (options: Options) => {
  const config = await configFor(options);
  // Bad options should show before the checks have taken minutes.
  if (options.emitEvents) await receiverFor(options);
  if (options.node) await readNode(config, options.node);
  const [{ validate }, { ownNamespace }] = await Promise.all([
    import('../../validator/validate.js'),
    import('../../platform/kube/kubeconfig.js'),
  ]);

  const signal = untilInterrupted();
  await withKube(config, async (kube) => {
    const request: Request = {
      kube,
      signal,
      settings: { ...config.validation, role: options.role ?? config.validation.role },
      namespace: config.kubernetes.namespace ?? ownNamespace(),
      node: options.node,
      forEvents: options.emitEvents,
    };
    const report = await validate(request);
    print(options, report, validationTable(report));
    // An init container checks what its own pod needs, and a control plane's config says whose the summary is.
    const isSideRun =
      options.startupGate ?? (config.validation.role === 'control-plane' && report.role !== 'control-plane');
    const published = !options.preflight && !options.node && (await publish(request, report, isSideRun));
    if (options.emitEvents) await emit(request, report, options);
    process.exitCode = exitStatus(report, published, options);
  }).catch((error: unknown) => {
    throw signal.aborted ? new Error('interrupted') : error;
  });
});

function role(written: string): ClusterRole {
  const found = ROLES.find((name) => name === written.trim().toLowerCase());
  if (found) return found;
  throw new InvalidArgumentError(`It must be ${ROLES.join(' or ')}.`);
}

/** False if that failed. A side run leaves the summary of the other role as it is. */
async function publish(request: Request, report: Report, isSideRun: boolean): Promise<boolean> {
  const { isAnotherRoles, writeSummary } = await import('../../validator/summary.js');
  try {
    if (isSideRun && (await isAnotherRoles(request)))
      console.error("The summary is the other role's, and is left as it is.");
    else await writeSummary(request, report);
    return true;
  } catch (error) {
    console.error(`lazaret: the summary was not written: ${printable(messageOf(error))}`);
    return false;
  }
}

async function emit(request: Request, report: Report, options: Options): Promise<void> {
  const [{ eventsFor }, { sendEvents }] = await Promise.all([
    import('../../validator/events.js'),
    import('../../client/send.js'),
  ]);
  const events = await eventsFor(report, request);
  // Read again, since a projected token may have been replaced meanwhile.
  const { url, ...credentials } = await receiverFor(options);
  if (events.length > 0) await sendEvents(url, events, credentials);
  const faults = events.filter(({ isHealthy }) => !isHealthy).length;
  console.error(`Sent ${plural(faults, 'fault')} and ${plural(events.length - faults, 'clear')}.`);
}

function exitStatus({ verdict, checks }: Report, published: boolean, options: Options): number {
  if (options.requireSummary && !published) return 1;
  const seenToFail = checks.some(({ findings }) =>
    findings.some(({ critical, result }) => critical && result === 'fail'),
  );
  if (verdict !== 'not-ready' || (options.startupGate && !seenToFail)) return 0;
  return options.requireSummary ? PUBLISHED_NOT_READY : 1;
}
