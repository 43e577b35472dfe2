import type { Pod } from '../../core/kubernetes.js';
import type { Lifeline } from '../../core/policy.js';
import { listSome } from '../../core/text.js';
import type { Kube } from '../../platform/kube/api.js';
import { podsOfLifeline } from '../../platform/kube/lifelines.js';
import { check, ok, warn, type Finding, type Verdict } from './finding.js';

/** Tells beforehand which nodes would ask for a person, and finds a selector that protects nothing. */
export function examineLifelines(kube: Kube, lifelines: Lifeline[]): Promise<Finding[]> {
  const findings = lifelines.map((lifeline) =>
    check(`lifeline ${lifeline.name}`, async () => judge(lifeline, await podsOfLifeline(kube, lifeline))),
  );
  return Promise.all(findings);
}

function judge({ namespace, podSelector, minAvailable }: Lifeline, pods: Pod[]): Verdict {
  const hosts = pods.flatMap(({ spec }) => spec.nodeName ?? []);
  if (hosts.length === 0) return warn(`no node runs a pod with ${podSelector} in namespace ${namespace}`);
  const needed = [...new Set(hosts)].filter((host) => hosts.filter((other) => other !== host).length < minAvailable);
  if (needed.length === 0) return ok('it would outlast the loss of any one node');
  return warn(`it cannot do without ${listSome(needed, 5)}, which only a person can have drained or repaired`);
}
