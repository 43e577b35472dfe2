/** Settings that load, but do nothing. */
import type { Config } from '../../config/schema.js';
import type { Policy } from '../../core/policy.js';
import type { Kube } from '../../platform/kube/api.js';
import { fail, ok, warn, type Finding } from './finding.js';
import { sampleNode } from './sample-node.js';

export function examineConfig({ dryRun, warnings }: Config): Finding[] {
  const slips = warnings.map(({ text, neverMatches }) => (neverMatches ? fail(text) : warn(text)));
  const mode = dryRun ? [warn('valid; dry run is on, so no node is changed')] : [];
  const verdicts = [...mode, ...slips];
  return (verdicts.length > 0 ? verdicts : [ok('valid')]).map((verdict) => ({ check: 'config', ...verdict }));
}

/** Only the cluster can tell that a label is misspelt. */
export async function examineSelectors(kube: Kube, policy: Policy): Promise<Finding[]> {
  const selecting = (check: string, selector = ''): Use => ({
    check,
    selector,
    trouble: `${selector} selects no node`,
  });
  const uses = [
    selecting('enforceSelector', policy.enforceSelector),
    selecting('drain.external', policy.drain.external?.nodeSelector),
    ...policy.maintenanceWindows.map(({ selector }, index) => selecting(`maintenanceWindows[${index}]`, selector)),
    ...policy.remediation.pools.map(({ selector }, index) => selecting(`remediation.pools[${index}]`, selector)),
    ...policy.budgets.flatMap(({ name, selector, topologyKey = '' }) => [
      selecting(`budget ${name}`, selector),
      { check: `budget ${name}`, selector: topologyKey, trouble: `no node has the label ${topologyKey}` },
    ]),
  ].filter(({ selector }) => selector);
  // Credentials that may list no Nodes find none either.
  if (uses.length === 0 || !(await sampleNode(kube, ''))) return [];
  const samples = await Promise.all(uses.map(({ selector }) => sampleNode(kube, selector)));
  return uses
    .filter((_use, index) => !samples[index])
    .map(({ check, trouble }) => ({ check, ...warn(`${trouble}; kubectl get nodes --show-labels lists the labels`) }));
}

interface Use {
  check: string;
  selector: string;
  trouble: string;
}
