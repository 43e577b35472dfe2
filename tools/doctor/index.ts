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
  // One at a time, so that in a pod short of processor time no check uses up the deadline of another.
  const findings = [
    await examineMongo(config),
    await examineTemporal(config),
    config.nvsentinel.store ? await examineTheirStore(config.nvsentinel.store) : [],
    await examineCluster(config, role, account),
    await examineSecrets(config, role),
  ];
  return [...examineConfig(config), ...findings.flat(), ...examineTracing(process.env)];
}
