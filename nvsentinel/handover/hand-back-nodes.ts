import { setTimeout as sleep } from 'node:timers/promises';
import type { Node } from '../../core/kubernetes.js';
import type { Ledger } from '../../core/ledger.js';
import { annotationsPatch, withLabels } from '../../core/marks/patch.js';
import { claimsPool } from '../../core/marks/pool.js';
import { isMarked } from '../../core/marks/record.js';
import type { Snapshot } from '../../core/situation.js';
import { retryOnConflict } from '../../platform/store/documents.js';
import { handBack, type Handback } from './handback.js';
import type { Handover, Outcome, Report } from './handover.js';
import { leavingPool } from './pool.js';

export interface HandbackTerms {
  releaseFaulty: boolean;
  timeout: number;
  onWait(waiting: Report[]): void;
}

const POLL_MS = 500;

export function awaitsHandback(node: Node): boolean {
  return isMarked(node) || claimsPool(node);
}

export async function previewHandback(handover: Handover, nodes: string[], releaseFaulty: boolean): Promise<Report[]> {
  const reports: Report[] = [];
  for (const node of nodes) {
    const { result, why } = plan((await handover.read(node)).snapshot, releaseFaulty);
    reports.push({ node, result, why });
  }
  return reports;
}

/** Repairs must have been paused. A node that is still busy after the timeout stays ours. */
export async function handBackNodes(handover: Handover, nodes: string[], terms: HandbackTerms): Promise<Report[]> {
  // A repair that was decided before the pause now fails to store its intent, and is decided again.
  for (const node of nodes) await handover.store.ledgers.update(node, (ledger) => ledger, handover.waking('handback'));
  const giveUpAt = Date.now() + terms.timeout;
  const reports = new Map<string, Report>();
  for (let open = nodes; ; await sleep(POLL_MS)) {
    const patient = Date.now() < giveUpAt;
    for (const node of open) {
      reports.set(node, { node, ...(await retryOnConflict(() => handBackNode(handover, node, terms, patient))) });
    }
    const waiting = [...reports.values()].filter(({ result }) => result === 'busy');
    if (waiting.length === 0 || !patient) return [...reports.values()];
    terms.onWait(waiting);
    open = waiting.map(({ node }) => node);
  }
}

async function handBackNode(
  handover: Handover,
  node: string,
  terms: HandbackTerms,
  patient: boolean,
): Promise<Outcome> {
  const { snapshot } = await handover.read(node);
  const { result, why, settling, patch, change } = plan(snapshot, terms.releaseFaulty);
  if (settling && patient) return { result: 'busy', why: settling };
  if (!patch) return { result, why };
  const note = (ledger: Ledger): Ledger => ({ ...(change?.(ledger) ?? ledger), handedBackAt: Date.now() });
  await handover.store.ledgers.update(node, note, handover.waking('handback'));
  await handover.patch(node, patch, `handback, ${result}: ${why}`);
  return { result, why };
}

/** A node of the pool loses its labels in the very patch that ends our marks. */
function plan(snapshot: Snapshot, releaseFaulty: boolean): Handback {
  const { node } = snapshot;
  if (!node || !awaitsHandback(node)) return { result: 'released', why: 'its marks went meanwhile' };
  const handback: Handback = isMarked(node)
    ? handBack(snapshot, releaseFaulty)
    : { result: 'left', why: 'it has no marks of ours', patch: annotationsPatch(node, {}) };
  const { patch } = handback;
  return { ...handback, patch: patch && withLabels(patch, { ...leavingPool(node), ...patch.metadata.labels }) };
}
