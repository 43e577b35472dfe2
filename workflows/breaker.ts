import {
  allHandlersFinished,
  condition,
  continueAsNew,
  proxyLocalActivities,
  setCurrentDetails,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import type { Agenda, Minutes } from '../activities/breaker.js';
import type { FleetActivities } from '../activities/index.js';
import { askUpdate, commandUpdate, reviewSignal } from '../contract/breaker.js';

const { keepBooks } = proxyLocalActivities<FleetActivities>({
  startToCloseTimeout: '15s',
  retry: { initialInterval: '100ms', maximumAttempts: 3 },
});

const WHILE_NODES_WAIT = '5s';
const WHILE_IDLE = '1m';

/** The one writer of the breaker's books. They are in MongoDB, so terminating this workflow loses nothing. */
export async function breakerWorkflow(): Promise<void> {
  let reviewAsked = true;
  let anyWaiting = false;
  let lastTurn: Promise<unknown> = Promise.resolve();

  /** Handlers run side by side, so each takes its turn. A failure goes to the caller, who asks again. */
  function inTurn(agenda: Agenda): Promise<Minutes> {
    const turn = lastTurn.then(async () => {
      const minutes = await keepBooks(agenda);
      anyWaiting = minutes.anyWaiting;
      setCurrentDetails(minutes.details);
      return minutes;
    });
    lastTurn = turn.catch(() => undefined);
    return turn;
  }

  setHandler(askUpdate, async (requests) => (await inTurn({ requests })).answers, { description: 'Ask for permits.' });
  setHandler(commandUpdate, async (command) => void (await inTurn({ command })), { description: 'Trip or reset.' });
  setHandler(reviewSignal, () => void (reviewAsked = true), { description: 'Look whether room has come free.' });

  const isLong = (): boolean => workflowInfo().continueAsNewSuggested;
  while (!isLong()) {
    const wasWaiting: boolean = anyWaiting;
    const due = (): boolean => reviewAsked || isLong() || (anyWaiting && !wasWaiting);
    const routine = !(await condition(due, wasWaiting ? WHILE_NODES_WAIT : WHILE_IDLE));
    if (!routine && !reviewAsked) continue;
    reviewAsked = false;
    // After a failure the next look comes soon.
    await inTurn({ routine }).catch(() => (anyWaiting = true));
  }
  await condition(allHandlersFinished);
  await continueAsNew<typeof breakerWorkflow>();
}
