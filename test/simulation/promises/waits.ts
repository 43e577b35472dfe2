import { planStep } from '../../../activities/plan-step.js';
import { viewOf } from '../../../core/view.js';
import { PERFECT_NETWORK } from '../../../tools/simulator/world/network.js';
import { isOurs, type Witness } from '../witness.js';

const NEED_A_PERSON = ['held', 'needs-attention', 'opted-out'];

/** 7. No silent wait. */
export function noSilentWait(witness: Witness): void {
  witness.watch((node) => {
    const { phase, waitingFor, since, remedy } = viewOf(witness.ledger(node), witness.now);
    if (phase === 'healthy') return;
    witness.expect(
      waitingFor && !/undefined|NaN/.test(waitingFor),
      7,
      node,
      `is ${phase}, waiting for "${waitingFor}"`,
    );
    witness.expect(Date.parse(since ?? '') <= witness.now, 7, node, `is ${phase} since ${since}`);
    witness.expect(remedy || !NEED_A_PERSON.includes(phase), 7, node, `is ${phase}, and names no remedy`);
  });
}

/** What is wrong with a node's wait once all is quiet, if anything. A lost signal leaves a status that is out of date. */
export async function flawInWait(witness: Witness, node: string): Promise<string | undefined> {
  const { world } = witness;
  const { phase, waitingFor, remedy } = viewOf(witness.ledger(node), witness.now);
  const waitingOn = world.workflows.get(node)?.waitingOn;
  if (phase === 'healthy' && isOurs(world.cluster.nodes.get(node))) return 'has our marks, and shows as healthy';
  if (phase !== 'healthy' && !waitingOn) return `is ${phase}, and no workflow waits for it`;
  if (waitingOn?.kind === 'wait' && !waitingOn.waitMs && !remedy)
    return `waits for ${waitingFor} with no end and no remedy`;

  const context = world.contextOver(PERFECT_NETWORK.connect());
  const { step } = await planStep({ ...context, node, signal: new AbortController().signal });
  const upToDate =
    step.kind === (waitingOn?.kind ?? 'finish') && waitingFor.startsWith(step.explanation?.waitingFor ?? '');
  return upToDate ? undefined : `says "${waitingFor}", and has not heard that it should ${step.kind}`;
}
