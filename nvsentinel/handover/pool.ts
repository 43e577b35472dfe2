import type { Node } from '../../core/kubernetes.js';
import { isManaged, optOutOf } from '../../core/managed.js';
import { isHeldByNvsentinel } from '../../core/marks/nvsentinel.js';
import {
  claimsPool,
  followsPool,
  isInPool,
  POOL_LABEL,
  POOL_LABELS,
  POOL_SELECTOR,
  THEIR_OPT_OUT,
} from '../../core/marks/pool.js';
import { listSome } from '../../core/text.js';
import { TheirReports, type TheirReport } from '../store/reports.js';
import type { Handover } from './handover.js';
import { readProgress, runningModule, type Module } from './modules.js';
import { readRuleSets, ruleSetsThatReach } from './their-rules.js';

/** The way by which a node becomes Lazaret's while NVSentinel's modules run. */
export interface Pool {
  /** Why the node must stay theirs for now. `labelled` is the node as it would be. */
  obstacleTo(node: Node, labelled: Node): Promise<string | undefined>;
}

/** Undefined unless the config has Lazaret act on the pool alone. */
export async function openPool(handover: Handover, modules: () => Promise<Module[]>): Promise<Pool | undefined> {
  const { kube, policy, theirStore } = handover;
  if (!followsPool(policy.enforceSelector)) return undefined;
  const found = await modules();
  const quarantine = runningModule(found, 'fault-quarantine');
  if (!quarantine) {
    throw new Error(
      `enforceSelector leaves all nodes without ${POOL_SELECTOR} to NVSentinel, whose fault-quarantine does not run; start it, or remove enforceSelector`,
    );
  }
  if (!theirStore)
    throw new Error('to share a fleet with NVSentinel, Lazaret must follow its store: set nvsentinel.store');
  const reports = new TheirReports(theirStore.events);
  const [ruleSets, { droppedBefore }] = await Promise.all([readRuleSets(kube, quarantine), readProgress(kube, found)]);

  return {
    async obstacleTo(node, labelled) {
      const optOut = optOutOf(node, policy);
      if (optOut) return `it is opted out by the label ${optOut.key}=${optOut.value}`;
      if (!isManaged(labelled, policy))
        return `Lazaret would not act on it either, because of ${policy.dryRun ? 'dryRun' : 'enforceSelector'}`;
      if (!isInPool(node) && node.metadata.labels?.[THEIR_OPT_OUT.key] === THEIR_OPT_OUT.value)
        return `it is opted out of NVSentinel by the label ${THEIR_OPT_OUT.key}, which a handback would remove`;
      const reaching = ruleSetsThatReach(labelled, ruleSets);
      if (reaching.length > 0)
        return `NVSentinel would still act on it; make its rule sets pass over nodes with ${THEIR_OPT_OUT.key}=false: ${listSome(reaching, 3)}`;
      if (!isHeldByNvsentinel(node)) return undefined;
      const live = (await reports.ofPresentQuarantine(node.metadata.name)).filter(
        ({ createdAt }) => createdAt > droppedBefore,
      );
      const work = live.map((report) => workOn(report, found)).find(Boolean);
      return work && `NVSentinel is ${work} it, and keeps it for now; run this again later`;
    },
  };
}

/** The labels to remove from a node that is to be in the pool no longer. */
export function leavingPool(node: Node): Record<string, null> {
  const keys = isInPool(node) ? Object.keys(POOL_LABELS) : claimsPool(node) ? [POOL_LABEL] : [];
  return Object.fromEntries(keys.map((key) => [key, null]));
}

/** Their modules go by their store, and would see this through whatever the Node's labels say. */
function workOn({ drain, isSettled, event }: TheirReport, modules: Module[]): string | undefined {
  if (['', 'InProgress'].includes(drain)) return runningModule(modules, 'node-drainer') && 'draining';
  const isDue = ['Succeeded', 'AlreadyDrained'].includes(drain) && !isSettled && event.recommendedAction !== 'NONE';
  return isDue ? runningModule(modules, 'fault-remediation') && 'about to repair' : undefined;
}
