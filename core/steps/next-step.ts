import type { Ledger } from '../ledger.js';
import { permitFor } from '../limits/breaker-state.js';
import { GATES } from '../limits/gates.js';
import { unmarkPatch } from '../marks/patch.js';
import { isMarked, recordOn } from '../marks/record.js';
import { nextLapse } from '../patterns/derived.js';
import { explainWait } from '../reasons/waits.js';
import { isBeingReplaced } from '../repair/aftermath.js';
import { episodeRequests } from '../repair/episode-requests.js';
import { VERDICT_AFTER_UNCORDON_MS } from '../repair/uncordons.js';
import { unreconciled } from '../restore/doubt.js';
import type { OpenSituation, Situation } from '../situation.js';
import { outwaitDrain } from './drain.js';
import { awaitNode, keepOnHold } from './hold.js';
import { repairUnlessHeld } from './incident.js';
import { checkMissingMarks, reclaimCordon, yieldToAdmission } from './missing-marks.js';
import { isPermitSpare } from './permits.js';
import { awaitTurn, warnOfDeadline } from './planned.js';
import { outwaitMarks, quarantine } from './quarantine.js';
import { recover } from './recover.js';
import { followIntent, followRequests, withdrawEverything } from './requests.js';
import { askPersonAfterRestore, standStill } from './restored.js';
import { standAside } from './stand-aside.js';
import type { ExplainedStep, Step } from './step.js';

/** What to do for a node next. It depends on the present state alone, so it is right after any crash or outage. */
export function nextStep(situation: Situation): ExplainedStep {
  const { ledger } = situation;
  if (!ledger.episode)
    return ledger.hold && !situation.node ? explained(awaitNode(ledger.hold), ledger) : { kind: 'finish' };
  const restore = unreconciled(situation.controls);
  const step = restore ? withDeadlines(standStill(openSituation(situation), restore), situation) : goOn(situation);
  return explained(step, ledger);
}

function explained(step: Step, { node }: Ledger): ExplainedStep {
  return { ...step, explanation: step.reason && explainWait(node, step.reason) };
}

function goOn(situation: Situation): Step {
  const current = openSituation(situation);
  const wanted =
    current && !current.episode.ending
      ? outwaitDrain(warnOfDeadline(treat(current), current), situation)
      : endEarly(situation);
  const safe = settleIntentFirst(current ? yieldToAdmission(wanted, current) : wanted, situation);
  return outwaitMarks(givePermitsBackFirst(withDeadlines(safe, situation), situation), situation);
}

export function openSituation(situation: Situation): OpenSituation | undefined {
  const { node, ledger } = situation;
  return node && ledger.episode && { ...situation, node, episode: ledger.episode, record: recordOn(node) };
}

/** The runbook. Each part answers only if it has something to do or to wait for. */
function treat(current: OpenSituation): Step {
  return (
    standAside(current) ??
    checkMissingMarks(current) ??
    reclaimCordon(current) ??
    quarantine(current) ??
    followRequests(current) ??
    awaitTurn(current) ??
    keepOnHold(current) ??
    askPersonAfterRestore(repairUnlessHeld(current) ?? recover(current), current)
  );
}

/** The Node is gone, or someone has taken it back. */
function endEarly(situation: Situation): Step {
  const { node, ledger } = situation;
  const outcome = ledger.episode?.ending ?? 'node-gone';
  const withdrawal = withdrawEverything(situation, outcome);
  if (withdrawal) return withdrawal;
  const current = outcome === 'overridden' ? openSituation(situation) : undefined;
  const patch = node && current && unmarkPatch(node, current.episode.takenBack);
  return patch ? (standAside(current) ?? { kind: 'release', patch }) : { kind: 'close', outcome };
}

/** A request that got no answer may have landed. Only asking for the same again, or marking, can go before it. */
function settleIntentFirst(step: Step, { ledger }: Situation): Step {
  const intent = episodeRequests(ledger).find((request) => request.state === 'intended');
  if (!intent || step.kind === 'quarantine' || step.kind === 'withdraw') return step;
  const same =
    step.kind === 'order' &&
    step.plan.purpose === intent.purpose &&
    step.plan.action === intent.action &&
    step.plan.request === intent.request &&
    step.plan.faultIds.join() === intent.faultIds.join();
  return same ? step : followIntent(intent);
}

function withDeadlines(step: Step, { ledger, findings, incidents = [], policy, now }: Situation): Step {
  const verdictDue = (ledger.episode?.uncordon?.at ?? Infinity) + VERDICT_AFTER_UNCORDON_MS;
  const changes = [verdictDue, nextLapse(ledger, policy.patterns), ...incidents.map(({ until = 0 }) => until)];
  const times = [step.until, findings.pending?.until, ledger.hold?.until, ...changes.filter((time) => time > now)];
  const until = Math.min(...times.map((time) => time ?? Infinity));
  return { ...step, until: until === Infinity ? undefined : until };
}

function givePermitsBackFirst(step: Step, situation: Situation): Step {
  const { ledger, node, breaker } = situation;
  if (!(step.kind === 'wait' && step.parked) && !isPermitSpare(step, situation)) return step;
  const inUse = { quarantine: node && isMarked(node), disrupt: node && isBeingReplaced(ledger, node) };
  const gates = GATES.filter((gate) => !inUse[gate] && permitFor(ledger, breaker.permits, gate));
  return gates.length > 0 ? { kind: 'givePermitsBack', gates, reason: step.reason } : step;
}
