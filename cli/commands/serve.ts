import type { Role } from '../../worker/serve.js';
import { command, roleOption, type CommonOptions } from '../command.js';
import { namedConfigFile } from '../connections.js';
import { manifest } from '../manifest.js';
import { untilInterrupted } from '../terminal.js';

export default command('serve', 'Run Lazaret. It logs JSON lines to standard error.', 'serve --config lazaret.yaml')
  .addOption(roleOption('take in events, act on the cluster, or both'))
  .action(async (options: CommonOptions & { role: Role }) => {
    const stop = untilInterrupted();
    const { serve } = await import('../../worker/serve.js');
    const { exportProcessMetrics } = await import('../../telemetry/process-metrics.js');
    exportProcessMetrics(manifest.version, options.role);
    await serve(namedConfigFile(options), options.role, stop);
  });
