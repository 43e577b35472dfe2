/** Whether each node belongs to exactly one of the two systems. */
import type { Config } from '../../config/schema.js';
import type { Node } from '../../core/kubernetes.js';
import { isManaged, optOutOf } from '../../core/managed.js';
import { followsPool, isInPool, POOL_SELECTOR } from '../../core/marks/pool.js';
import { plural } from '../../core/text.js';
import { findModules, nameModules, rivalsAmong, runningModule } from '../../nvsentinel/handover/modules.js';
import type { Kube } from '../../platform/kube/api.js';
import { nodePath } from '../../platform/kube/paths.js';
import { fail, ok, warn, type Finding, type Verdict } from './finding.js';

export async function examineNvsentinel(kube: Kube, config: Config): Promise<Finding[]> {
  // The worker's own account may not list Deployments.
  const modules = await findModules(kube).catch(() => []);
  if (modules.length === 0) return [];
  const { dryRun, enforceSelector } = config;
  const rivals = rivalsAmong(modules, config);
  const theyQuarantine = runningModule(modules, 'fault-quarantine') !== undefined;

  const pool = await kube.list<Node>(nodePath(), { query: { labelSelector: POOL_SELECTOR } });
  const unprotected = pool.filter((node) => isInPool(node) && !optOutOf(node, config) && !isManaged(node, config));

  function judge(): Verdict {
    if (unprotected.length > 0)
      return fail(
        `it passes over ${plural(unprotected.length, 'adopted node')} that dryRun or enforceSelector keeps Lazaret from too`,
      );
    if (theyQuarantine && dryRun) return ok('its modules keep the fleet while Lazaret is in dry run');
    if (theyQuarantine && followsPool(enforceSelector))
      return ok(`its modules keep the nodes without ${POOL_SELECTOR}`);
    if (rivals.length > 0 && !dryRun)
      return fail(
        `both systems act on the same nodes; scale ${nameModules(rivals)} to 0, or set enforceSelector: ${POOL_SELECTOR}`,
      );
    if (dryRun) return warn('its fault-quarantine is stopped and Lazaret is in dry run, so no node is protected');
    return enforceSelector
      ? fail('its fault-quarantine is stopped, so the nodes outside enforceSelector have no protection')
      : ok('the modules that Lazaret replaces are stopped');
  }
  return [{ check: 'NVSentinel', ...judge() }];
}
