import { packageManifest } from '../../platform/package-root.js';
import type { Role } from '../../worker/serve.js';
import { command, roleOption, type CommonOptions } from '../command.js';
import { namedConfigFile } from '../connections.js';
import { untilInterrupted } from '../terminal.js';

/** Temporal's SDK waits over a minute for a poll that gets no answer. Kubernetes by default waits 30 s for us. */
const STOP_WITHIN_MS = 20_000;

export default command('serve', 'Run Lazaret. It logs JSON lines to standard error.', 'serve --config lazaret.yaml')
  .addOption(roleOption('take in events, act on the cluster, or both'))
  .action(async (options: CommonOptions & { role: Role }) => {
    const stop = untilInterrupted();
    stop.addEventListener('abort', () => setTimeout(() => void giveUpWaiting(), STOP_WITHIN_MS).unref());
    const { serve } = await import('../../worker/serve.js');
    const { exportProcessMetrics } = await import('../../platform/telemetry/process-metrics.js');
    const { startTracing } = await import('../../platform/telemetry/start-tracing.js');
    const { version } = packageManifest();
    exportProcessMetrics(version, options.role);
    const endTracing = await startTracing(version, options.role);
    // Temporal's runtime keeps a process alive unless a worker has run to its end, and a failed start must exit too.
    await serve(namedConfigFile(options), options.role, stop)
      .finally(endTracing)
      .finally(() => setImmediate(() => process.exit()).unref());
  });

/** Whatever is cut short is as safe as after a crash. */
async function giveUpWaiting(): Promise<void> {
  const { log } = await import('../../platform/telemetry/log.js');
  log.warn('stopping without waiting any longer for servers and senders');
  process.exit();
}
