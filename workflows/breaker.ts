import {
  allHandlersFinished,
  condition,
  continueAsNew,
  proxyLocalActivities,
  setCurrentDetails,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import type { TurnInput, TurnResult } from '../activities/breaker.js';
import type { FleetActivities } from '../activities/index.js';
import { askUpdate, commandUpdate, reviewSignal, type BreakerInput } from '../contract/breaker.js';

const { keepBooks: takeTurn } = proxyLocalActivities<FleetActivities>({
  startToCloseTimeout: '15s',
  retry: { initialInterval: '100ms', maximumAttempts: 3 },
});

const MAX_HISTORY_LENGTH = 500;
const ROUTINE_WHILE_NODES_WAIT_MS = 5000;
const ROUTINE_WHILE_IDLE_MS = 60_000;

/** The one writer of the breaker's state. That is in MongoDB, so terminating this workflow loses nothing. */
export async function breakerWorkflow(input: BreakerInput = {}): Promise<void> {
  let returners: string[] | undefined;
  let anyWaiting = false;
  let lastRoutineAt = 0;
  let lastTurn: Promise<unknown> = Promise.resolve();

  /** Handlers run side by side, so each takes its turn. A failure goes to the caller, who asks again. */
  function inTurn(input: TurnInput): Promise<TurnResult> {
    const turn = lastTurn.then(async () => {
      const result = await takeTurn(input);
      anyWaiting = result.anyWaiting;
      setCurrentDetails(result.details);
      return result;
    });
    // After a failure the next routine look comes soon.
    lastTurn = turn.catch(() => (anyWaiting = true));
    return turn;
  }

  setHandler(askUpdate, async (requests) => (await inTurn({ requests })).answers, { description: 'Ask for permits.' });
  setHandler(commandUpdate, async (command) => (await inTurn({ command })).obeyed, { description: 'Trip or reset.' });
  setHandler(reviewSignal, (nodes) => void (returners = (returners ?? []).concat(nodes ?? [])), {
    description: 'Look whether room has come free.',
  });

  const routineAt = (): number => lastRoutineAt + (anyWaiting ? ROUTINE_WHILE_NODES_WAIT_MS : ROUTINE_WHILE_IDLE_MS);
  const isLong = (): boolean => {
    const { continueAsNewSuggested, historyLength } = workflowInfo();
    return continueAsNewSuggested || historyLength >= (input.maxHistoryLength ?? MAX_HISTORY_LENGTH);
  };
  while (!isLong()) {
    const dueAt = routineAt();
    const routine = Date.now() >= dueAt;
    if (routine || returners) {
      const input = routine ? { routine } : { returners };
      returners = undefined;
      await inTurn(input).catch(() => undefined);
      if (routine) lastRoutineAt = Date.now();
    } else {
      await condition(() => returners !== undefined || routineAt() < dueAt || isLong(), dueAt - Date.now());
    }
  }
  // Nothing is carried over: the next run begins with a routine look, which covers any review that is still owed.
  await condition(allHandlersFinished);
  await continueAsNew<typeof breakerWorkflow>(input);
}
