import type { Config } from '../../config/schema.js';
import type { Role } from '../../worker/serve.js';
import { examineCluster } from './cluster.js';
import { examineConfig } from './config.js';
import type { Finding } from './finding.js';
import { examineSecrets } from './secrets.js';
import { examineMongo, examineTemporal } from './servers.js';
import { examineTheirStore } from './their-store.js';
import { examineTracing } from './tracing.js';

export type { Finding } from './finding.js';

/** Checks what `serve` needs in this role, and changes nothing. `account` is a service account, as `namespace/name`. */
export async function examine(config: Config, role: Role, account?: string): Promise<Finding[]> {
  const findings = await Promise.all([
    examineMongo(config),
    examineTemporal(config),
    config.nvsentinel.store ? examineTheirStore(config.nvsentinel.store) : [],
    examineCluster(config, role, account),
    examineSecrets(config, role),
  ]);
  return [...examineConfig(config), ...findings.flat(), ...examineTracing(process.env)];
}
