import { nameFaults } from '../faults/describe.js';
import { markPatch, unmarkPatch } from '../marks/patch.js';
import { wantedMarks } from '../marks/wanted.js';
import { isBeingReplaced, shortfall, verificationOf } from '../repair/aftermath.js';
import { lastRepair } from '../repair/episode-requests.js';
import type { OpenSituation } from '../situation.js';
import { timeText } from '../status.js';
import { releaseCommand } from './remedies.js';
import { awaitDeletion } from './repair.js';
import { awaitPersonAfter, tidyUp } from './requests.js';
import { park, wait, type Step } from './step.js';

/** For a node that no fault wants cordoned: settle, verify, release, close. */
export function recover(current: OpenSituation): Step {
  const { ledger, node, record, episode, findings } = current;
  const { counting, pending } = findings;

  if (!record) {
    if (episode.quarantinedAt !== undefined) return tidyUp(current) ?? { kind: 'close', outcome: 'released' };
    if (!pending) return { kind: 'close', outcome: 'no-action' };
    return park({
      phase: 'pending',
      waitingFor: `rule set "${pending.ruleSet}" to have matched until ${timeText(pending.until)}`,
    });
  }

  const patch = counting.length > 0 ? record.cordon && markPatch(node, wantedMarks(current, false)) : unmarkPatch(node);
  if (!patch) {
    const waitingFor = `a healthy event for ${nameFaults(counting.map(({ fault }) => fault))}; no rule asks for a cordon`;
    return park({ phase: 'quarantined', waitingFor, remedy: releaseCommand(ledger.node) });
  }
  const doubt = episode.waived
    ? undefined
    : (awaitReplacement(current) ?? doubtOrphan(current) ?? settle(current) ?? verify(current));
  return tidyUp(current, 'repair') ?? doubt ?? tidyUp(current) ?? { kind: 'release', patch };
}

/** A release would end the episode before the machine goes, and so skip the cool-down. */
function awaitReplacement(current: OpenSituation): Step | undefined {
  return isBeingReplaced(current.ledger, current.node) ? awaitDeletion(current) : undefined;
}

function doubtOrphan({ ledger, episode }: OpenSituation): Step | undefined {
  if (!episode.orphaned) return undefined;
  const waitingFor = 'a person: the node has our marks, but the database knows nothing of their faults';
  return park({ phase: 'needs-attention', waitingFor, remedy: releaseCommand(ledger.node) });
}

function settle({ ledger, episode, policy, now }: OpenSituation): Step | undefined {
  const until = (episode.clearSince ?? now) + policy.recovery.settle;
  if (now >= until) return undefined;
  const waitingFor = `the node to stay healthy until ${timeText(until)}`;
  return (lastRepair(ledger) ? wait : park)(
    { phase: 'verifying', waitingFor, remedy: releaseCommand(ledger.node) },
    until,
  );
}

function verify({ ledger, node, episode, policy, now }: OpenSituation): Step | undefined {
  const repair = lastRepair(ledger);
  if (!repair) return undefined;
  const lacking = shortfall(ledger, node, policy);
  if (lacking) {
    const until = (episode.clearSince ?? now) + policy.recovery.timeout;
    const waitingFor = `${lacking}, until ${timeText(until)}`;
    return wait(
      { phase: 'verifying', waitingFor, remedy: releaseCommand(ledger.node) },
      until > now ? until : undefined,
    );
  }
  const task = policy.recovery.verify;
  const verification = verificationOf(ledger);
  const spared = repair.effect === 'gpu-reset' && !policy.recovery.verifyGpuReset;
  if (!task || spared || verification?.state === 'succeeded') return undefined;
  if (verification?.state === 'refused') return awaitPersonAfter(verification);
  const explanation = { phase: 'verifying', waitingFor: 'verification to be requested' } as const;
  return { kind: 'order', plan: { purpose: 'verify', action: 'verify', task, faultIds: [] }, explanation };
}
