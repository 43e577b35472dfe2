import type { Config } from '../../config/schema.js';
import type { Role } from '../../worker/serve.js';
import { examineCluster } from './cluster.js';
import { ok, warn, type Finding } from './finding.js';
import { examineSecrets } from './secrets.js';
import { examineMongo, examineTemporal, examineTheirStore } from './servers.js';
import { examineTracing } from './tracing.js';

export type { Finding } from './finding.js';

/** Checks what `serve` needs in this role, and changes nothing. `account` is a service account, as `namespace/name`. */
export async function examine(config: Config, role: Role, account?: string): Promise<Finding[]> {
  const mode = config.dryRun ? warn('valid; dry run is on, so no node is changed') : ok('valid');
  const findings = await Promise.all([
    examineMongo(config),
    examineTemporal(config),
    config.nvsentinel.store ? examineTheirStore(config.nvsentinel.store) : [],
    examineCluster(config, role, account),
    examineSecrets(config, role),
    examineTracing(process.env),
  ]);
  return [{ check: 'config', ...mode }, ...findings.flat()];
}
