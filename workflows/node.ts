import type { Outcome } from '../core/phases.js';
import type { NodeRun } from './node-run.js';

/**
 * Sees one unhealthy node back into service: quarantine, drain, repair, await health, verify, release.
 * It remembers nothing: each turn, `decide` reads the ledger and the Node and names the next step.
 * So it may be terminated, reset or continued as new at any point.
 * It returns no outcome when the run is due to continue as new.
 */
export async function seeNodeThrough(run: NodeRun): Promise<Outcome | undefined> {
  let outcome: Outcome = 'no-action';

  while (!run.isDueForRenewal()) {
    const step = await run.decide();
    switch (step.kind) {
      // Quarantine. The breaker's pass has usually set the marks, and the first decision only confirms them.
      case 'quarantine':
        await run.quickly(step, 'quarantine', 'Cordon, taint and label the node');
        break;

      // Marks need one permit, and the drain and repair another.
      case 'askPermit':
        await run.quickly(step, 'askPermit', `Ask the breaker for a ${step.gate} permit`);
        break;
      case 'givePermitsBack':
        await run.quickly(step, 'givePermitsBack', 'Give back the permits that others could use');
        break;

      // Drain.
      case 'drain':
        if (step.firstPass) await run.quickly(step, 'startDrain', 'Plan the drain and remove the pods that are due');
        else await run.patiently(step, 'drain', 'Drain the node');
        break;

      // Repair, and later verify. Each is a request to a provider.
      case 'order':
        await run.quickly(step, 'placeOrder', `Request ${step.subject}`);
        break;
      case 'follow':
        await run.patiently(step, 'followOrder', `Wait for ${step.subject} to finish`);
        break;
      case 'withdraw':
        await run.patiently(step, 'withdrawOrder', `Withdraw ${step.subject}`);
        break;

      // Await health, a limit or a person. A fault that stays leads back to the drain, for the next rung.
      case 'wait':
        await run.wait(step);
        break;

      // Release.
      case 'release':
        await run.quickly(step, 'release', 'Take our marks off the node');
        break;
      case 'close':
        await run.quickly(step, 'close', 'End the episode');
        outcome = step.outcome ?? outcome;
        break;
      case 'finish':
        // No await between this look at the inbox and the return, or a signal could be lost.
        if (run.finish(step)) return step.outcome ?? outcome;
    }
  }
  return undefined;
}
