/** The workflows as Temporal starts them. */
import { allHandlersFinished, condition, continueAsNew, setHandler } from '@temporalio/workflow';
import { askUpdate, commandUpdate, protectUpdate, reviewSignal, type BreakerInput } from '../contract/breaker.js';
import type { NodeInput } from '../contract/node.js';
import type { Outcome } from '../core/phases.js';
import { BreakerRun } from './breaker.js';
import { seeNodeThrough } from './node.js';
import { NodeRun } from './node-run.js';
import { breakerRuntime, nodeRuntime } from './temporal-runtime.js';

export { maintenanceWorkflow } from './maintenance.js';
export { sweepWorkflow } from './sweep.js';

export async function nodeWorkflow({ node }: NodeInput): Promise<Outcome> {
  const outcome = await seeNodeThrough(new NodeRun(node, nodeRuntime));
  return outcome ?? continueAsNew<typeof nodeWorkflow>({ node });
}

export async function breakerWorkflow(input: BreakerInput = {}): Promise<void> {
  const run = new BreakerRun(breakerRuntime, input.maxHistoryLength, input.idleRoutineMs);
  setHandler(protectUpdate, () => run.protect(), { description: 'Mark the nodes that have a new fault.' });
  setHandler(askUpdate, (requests) => run.ask(requests), { description: 'Ask for permits.' });
  setHandler(commandUpdate, (command) => run.obey(command), { description: 'Trip or reset.' });
  setHandler(reviewSignal, (nodes) => run.review(nodes), { description: 'Look whether room has come free.' });
  await run.untilDueForRenewal();
  // Nothing is carried over: the next run begins with a routine look, which covers any review that is still owed.
  await condition(allHandlersFinished);
  await continueAsNew<typeof breakerWorkflow>(input);
}
