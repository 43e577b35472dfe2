import { sameValue } from './equality.js';
import { suspectSignatures } from './faults/findings.js';
import type { Ledger } from './ledger.js';
import { observe } from './observe.js';
import type { Policy } from './policy.js';
import type { Snapshot } from './situation.js';
import { nextStep } from './steps/next-step.js';
import type { StepKind } from './steps/step.js';

/** The steps that a node can rightly stay in. */
const LASTING: StepKind[] = ['wait', 'drain', 'follow', 'withdraw', 'finish'];

/** Whether any Node could make these rules act on this ledger. Mere warnings cannot. */
export function mayNeedWorkflow(ledger: Ledger, policy: Policy): boolean {
  return (
    !!(ledger.episode ?? ledger.hold ?? ledger.planned) || ledger.faulty || suspectSignatures(ledger, policy).size > 0
  );
}

/** Whether a decision now would differ from the last, which means that the node's workflow has missed something. */
export function isOutOfDate(snapshot: Snapshot): boolean {
  const { ledger } = snapshot;
  const situation = observe(snapshot);
  if (!sameValue(situation.ledger, ledger)) return true;
  const { kind, explanation } = nextStep(situation);
  // A step that fails is being retried.
  if (kind === ledger.problem?.step) return false;
  const isShown = !explanation || sameValue({ ...explanation, since: ledger.status?.since }, ledger.status);
  return !LASTING.includes(kind) || !isShown;
}
