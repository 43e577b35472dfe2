import { isReady } from '../../../core/kubernetes.js';
import { takesNodeDown } from '../../../core/repair/request.js';
import type { Work } from '../../../tools/simulator/world/cluster.js';
import { REPAIR_TIMEOUT, SECOND } from '../setup.js';
import type { Witness } from '../witness.js';

/** 8. No escalation without evidence. */
export function noEscalationWithoutEvidence(witness: Witness): void {
  const requests = new Set<Work>();
  witness.world.cluster.on('requested', (work) => requests.add(work));
  onlyWhatRanIsSpent(witness, requests);
  replacementsHaveProof(witness, requests);
}

function onlyWhatRanIsSpent(witness: Witness, requests: Set<Work>): void {
  witness.world.database.on('ledger', (_before, { ledger: { node, orders } }) => {
    for (const work of requests) {
      if (work.node !== node || !work.effect || work.ran) continue;
      const stored = orders.find(({ name }) => name === work.name);
      // Of a request that was deleted, or went with its Node, nobody can tell whether it had begun.
      const isSpent = stored?.state === 'failed' && !stored.stall && stored.ending === 'reported';
      const timedOut = stored?.ending === 'timed-out';
      witness.expect(!isSpent && !timedOut, 8, node, `spent an attempt on ${work.name}, which never ran`);
    }
  });
}

function replacementsHaveProof(witness: Witness, requests: Set<Work>): void {
  const { cluster } = witness.world;
  /** When each machine went down or booted, by its UID. */
  const restarts = new Map<string, number[]>();
  const downSince = new Map<string, number>();
  const stayedDown = new Set<string>();
  const noteDowntime = (uid: string) =>
    witness.now - (downSince.get(uid) ?? Infinity) >= REPAIR_TIMEOUT - SECOND && stayedDown.add(uid);
  cluster.on('node', (_name, node) => {
    if (!node) return;
    const { uid } = node.metadata;
    noteDowntime(uid);
    if (isReady(node)) downSince.delete(uid);
    else if (!downSince.has(uid)) downSince.set(uid, witness.now);
  });
  cluster.on('landed', ({ nodeUid }) => restarts.set(nodeUid, [...(restarts.get(nodeUid) ?? []), witness.now]));

  const noMonitorAsked = witness.spell(
    (node) => !witness.ledger(node).faults.some(({ event }) => event.checkName === 'Dead'),
  );

  cluster.on('requested', ({ node, nodeUid, effect }, since) => {
    const { reports, askedFor } = witness.told.get(node)!;
    if (effect !== 'replace' || askedFor.includes('replace') || !noMonitorAsked(node, since)) return;
    noteDowntime(nodeUid);
    const earlier = [...requests].filter((work) => work.nodeUid === nodeUid);
    const [firstRestart = Infinity] = restarts.get(nodeUid) ?? [];
    const cameBack = earlier.some(takesNodeDown) && reports.some(({ healthy, at }) => !healthy && at > firstRestart);
    const failedVerification = earlier.some(({ action, phase }) => action === 'verify' && phase === 'Failed');
    const isProven = cameBack || failedVerification || stayedDown.has(nodeUid);
    witness.expect(isProven, 8, node, 'was replaced with nothing to prove it at fault');
  });
}
