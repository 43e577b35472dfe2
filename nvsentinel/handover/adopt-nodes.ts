import { describeFault } from '../../core/faults/describe.js';
import type { Node } from '../../core/kubernetes.js';
import { isHeldByNvsentinel } from '../../core/marks/nvsentinel.js';
import { annotationsPatch, withLabels } from '../../core/marks/patch.js';
import { claimsPool, isInPool, POOL_LABELS, withoutPoolLabels } from '../../core/marks/pool.js';
import { episodeRequests } from '../../core/repair/episode-requests.js';
import type { Snapshot } from '../../core/situation.js';
import { listSome, messageOf, plural } from '../../core/text.js';
import { retryOnConflict } from '../../platform/store/documents.js';
import { Sessions } from '../store/bookkeeping.js';
import { adopt, type Adoption, type TheirQuarantine } from './adopt.js';
import { readMarks } from './annotations.js';
import type { Handover, Outcome, Report } from './handover.js';
import { leavingPool, type Pool } from './pool.js';
import { listRequests, repairsOf, type Requests } from './their-repairs.js';

export interface AdoptionTerms {
  preview: boolean;
  /** Present if their modules go on running, and keep the other nodes. */
  pool?: Pool;
}

/** Whether `adopt` has anything to do for the node. */
export function awaitsAdoption(node: Node, pool: Pool | undefined): boolean {
  return isHeldByNvsentinel(node) || (pool ? !isInPool(node) : claimsPool(node));
}

export async function adoptNodes(handover: Handover, nodes: string[], terms: AdoptionTerms): Promise<Report[]> {
  const requests = await listRequests(handover.kube, handover.policy);
  const reports: Report[] = [];
  for (const node of nodes)
    reports.push({ node, ...(await retryOnConflict(() => adoptNode(handover, node, requests, terms))) });
  return reports;
}

async function adoptNode(
  handover: Handover,
  name: string,
  requests: Requests[],
  terms: AdoptionTerms,
): Promise<Outcome> {
  const { pool, preview } = terms;
  const { stored, snapshot } = await handover.read(name);
  const { node: found } = snapshot;
  if (!found) return { result: 'skipped', why: 'no Node has this name' };
  if (!awaitsAdoption(found, pool))
    return { result: 'skipped', why: pool ? "it is Lazaret's already" : 'NVSentinel has no quarantine on it' };
  const labels = { ...found.metadata.labels, ...POOL_LABELS };
  const node = pool ? { ...found, metadata: { ...found.metadata, labels } } : withoutPoolLabels(found);
  const obstacle = await pool?.obstacleTo(found, node);
  if (obstacle) return { result: 'skipped', why: obstacle };

  const plan = isHeldByNvsentinel(node) ? planAdoption({ ...snapshot, node }, requests) : undefined;
  if (plan && 'refusal' in plan) return { result: 'skipped', why: plan.refusal };
  const outcome: Outcome = plan
    ? { result: plan.adoption.result, why: describe(plan.adoption, plan.theirs) }
    : {
        result: 'adopted',
        why: pool ? 'NVSentinel has no quarantine on it' : 'it no longer needs the labels of the pool',
      };
  if (preview) return outcome;

  if (plan) await handover.store.ledgers.save(stored, plan.adoption.ledger, handover.waking('adopt'));
  if (plan && handover.theirStore?.writeStatus) await takeOverReports(handover, plan.adoption, plan.theirs);
  const patch = withLabels(plan?.adoption.patch ?? annotationsPatch(node, {}), pool ? POOL_LABELS : leavingPool(found));
  await handover.patch(name, patch, `${outcome.result} from NVSentinel: ${outcome.why}`);
  return outcome;
}

function planAdoption(
  snapshot: Snapshot & { node: Node },
  requests: Requests[],
): { adoption: Adoption; theirs: TheirQuarantine } | { refusal: string } {
  const { node, policy, now } = snapshot;
  try {
    const theirs = { ...readMarks(node, now), repairs: repairsOf(node, requests, policy, now) };
    return { adoption: adopt(snapshot, theirs), theirs };
  } catch (error) {
    return { refusal: messageOf(error) };
  }
}

/** Their drainer goes on with these, and must hear of the node's release, however soon that comes. */
async function takeOverReports({ store }: Handover, { ledger }: Adoption, { events }: TheirQuarantine): Promise<void> {
  const ids = events.filter(({ inTheirStore }) => inTheirStore).map(({ id }) => id);
  if (ids.length > 0) await new Sessions(store.db).save(ledger.node, ledger.episode?.number ?? 0, ids);
}

function describe({ ledger, result }: Adoption, { repairs }: TheirQuarantine): string {
  if (result === 'cleaned') return 'it is back in service, and only annotations were left';
  const followed = repairs.filter(({ finished }) => !finished).map(({ action, name }) => `follows ${action} ${name}`);
  const faults = listSome(
    ledger.faults.map(({ event }) => describeFault(event)),
    3,
  );
  const attempts = plural(episodeRequests(ledger, 'repair').length, 'attempt');
  return [faults || 'its faults have cleared', attempts, ...followed].join('; ');
}
