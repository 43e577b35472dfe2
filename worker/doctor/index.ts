import { readFile } from 'node:fs/promises';
import type { Config } from '../../config/schema.js';
import type { Role } from '../serve.js';
import { examineCluster } from './cluster.js';
import { check, fail, ok, warn, type Finding } from './finding.js';
import { secretsNeeded, type SecretSource } from './needs.js';
import { examineMongo, examineTemporal, examineTheirStore } from './servers.js';

export type { Finding } from './finding.js';

/** Checks what `serve` needs in this role, and changes nothing. `account` is a service account, as `namespace/name`. */
export async function examine(config: Config, role: Role, account?: string): Promise<Finding[]> {
  const mode = config.dryRun ? warn('valid; dry run is on, so no node is changed') : ok('valid');
  const findings = await Promise.all([
    examineMongo(config),
    examineTemporal(config),
    config.nvsentinel.store ? examineTheirStore(config.nvsentinel.store) : [],
    examineCluster(config, role, account),
    ...secretsNeeded(config, role).map(([owner, source]) => examineSecret(owner, source)),
  ]);
  return [{ check: 'config', ...mode }, ...findings.flat()];
}

/** A webhook is never called to try it, since its receiver may power-cycle machines. */
function examineSecret(owner: string, { secretFile, secretEnv = '' }: SecretSource): Promise<Finding> {
  return check(`secret of ${owner}`, async () => {
    const secret = secretFile ? await readFile(secretFile, 'utf8') : process.env[secretEnv];
    const place = secretFile ?? `$${secretEnv}`;
    return secret?.trim() ? ok(`in ${place}`) : fail(`${place} is empty or not set`);
  });
}
