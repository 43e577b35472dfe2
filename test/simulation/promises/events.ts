import { stampAt } from '../../../core/stamp.js';
import { CHECKS, isAbout } from '../monitors.js';
import { isOurs, type Witness } from '../witness.js';

/** 1. Nothing acknowledged is lost. */
export function nothingIsLost(witness: Witness): void {
  witness.watch((node) => {
    if (witness.pending(node).length > 0) return;
    for (const report of witness.undisputed(node)) {
      const kept = witness.ledger(node).faults.some(({ event }) => isAbout(event, report));
      witness.expect(kept, 1, node, `has lost its fault ${report.check} on GPU ${report.gpu}`);
    }
  });

  const wasSick = witness.spell((node) =>
    witness.undisputed(node).some(({ check }) => CHECKS[check].wants === 'cordon' && !witness.isSilenced(check)),
  );
  witness.world.cluster.on('patched', (before, after, since) => {
    const { name } = after.metadata;
    const uncordoned = before.spec.unschedulable && !after.spec.unschedulable;
    // After an override the fault starts a new episode, which has to pass the gate again.
    const overridden = witness.ledger(name).episode?.ending;
    witness.expect(!uncordoned || overridden || !wasSick(name, since), 1, name, 'was released with a known fault');
  });
}

/** Once all is quiet, a fault has had its effect, or something that is allowed to stops it. */
export function faultsHaveTakenEffect(witness: Witness, name: string): void {
  const node = witness.world.cluster.nodes.get(name);
  const { phase, reason } = witness.ledger(name).status ?? {};
  // A node that a limit keeps from a deadline asks for a person as well.
  const isHeld = phase === 'held' || (reason?.code === 'alongside' && reason.meanwhile.code === 'queued');
  if (!node || witness.isHandsOff(name) || (!isOurs(node) && isHeld)) return;
  // While an override waits for a repair to land, a cordon that someone has put back stays theirs.
  if (witness.ledger(name).episode?.ending && node.spec.unschedulable) return;
  for (const { check } of witness.undisputed(name).filter(({ check }) => !witness.isSilenced(check))) {
    const { wants } = CHECKS[check];
    const tainted = node.spec.taints?.some(({ key }) => key === 'hot');
    const shows = wants === 'nothing' || (wants === 'taint' ? tainted : node.spec.unschedulable);
    witness.expect(shows, 1, name, `has no ${wants} for its fault ${check}`);
  }
}

/** 2. Delivery does not matter: the ledger is what the set of acknowledged reports makes it. */
export function deliveryDoesNotMatter(witness: Witness): void {
  witness.watch((node) => {
    if (witness.pending(node).length > 0) return;
    const { faults, machine } = witness.ledger(node);
    const metadata = witness.world.cluster.nodes.get(node)?.metadata;
    const born = metadata && metadata.uid === machine?.uid ? Date.parse(metadata.creationTimestamp) : 0;
    const standing = witness.standing(node).filter(({ at }) => at >= born);
    for (const { event } of faults.filter((fault) => fault.event.agent === 'monitor')) {
      const report = standing.find((candidate) => isAbout(event, candidate));
      witness.expect(report, 2, node, `has the fault ${event.checkName}, which is over`);
      const newest = report && stampAt(report.at) === event.generatedTimestamp;
      witness.expect(newest, 2, node, `keeps an old report of ${event.checkName} over a newer one`);
    }
  });
}
