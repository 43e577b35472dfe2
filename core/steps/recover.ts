import { nameFaults } from '../faults/describe.js';
import { isReady } from '../kubernetes.js';
import { NVSENTINEL } from '../marks/nvsentinel.js';
import { markPatch, unlistPatch, unmarkPatch } from '../marks/patch.js';
import { overrideOf } from '../marks/record.js';
import { wantedMarks } from '../marks/wanted.js';
import { isBeingReplaced } from '../repair/aftermath.js';
import { lastRepair } from '../repair/episode-requests.js';
import { readyChangedAt } from '../repair/machine.js';
import type { OpenSituation } from '../situation.js';
import { resolvedBefore } from '../sources/endings.js';
import { awaitDeletion } from './repair.js';
import { tidyUp } from './requests.js';
import { park, wait, type Step } from './step.js';
import { verify } from './verify.js';

/** For a node that no fault wants cordoned: settle, verify, release, close. */
export function recover(current: OpenSituation): Step {
  const { node, record, episode, findings } = current;
  const { counting, pending } = findings;

  if (!record) {
    if (episode.quarantinedAt !== undefined) return tidyUp(current) ?? { kind: 'close', outcome: 'released' };
    return pending ? park({ code: 'rule-set-waits', ...pending }) : { kind: 'close', outcome: 'no-action' };
  }

  const patch = counting.length > 0 ? record.cordon && markPatch(node, wantedMarks(current, false)) : unmarkPatch(node);
  if (!patch) return park({ code: 'no-cordon-asked', faults: nameFaults(counting.map(({ fault }) => fault)) });
  const doubt = episode.waived
    ? undefined
    : (awaitReplacement(current) ??
      doubtOrphan(current) ??
      withFaultsUnlisted(current, heedPast(current) ?? settle(current) ?? awaitAlerts(current) ?? verify(current)));
  return (
    tidyUp(current, 'repair') ??
    (doubt && (markAgain(current) ?? doubt)) ??
    tidyUp(current) ?? { kind: 'release', patch }
  );
}

/** Marks that were removed while we stood aside. Their record would else claim whatever a person sets in their place. */
function markAgain(current: OpenSituation): Step | undefined {
  const { episode, node, record } = current;
  const patch = episode.stoodAside && overrideOf(node) && markPatch(node, wantedMarks(current, !!record?.cordon));
  return patch ? { kind: 'quarantine', patch } : undefined;
}

/** A release would end the episode before the machine goes, and so skip the cool-down. */
function awaitReplacement(current: OpenSituation): Step | undefined {
  return isBeingReplaced(current.ledger, current.node) ? awaitDeletion(current) : undefined;
}

function doubtOrphan({ episode }: OpenSituation): Step | undefined {
  return episode.orphaned && park({ code: 'orphaned' });
}

/** A node that stays out with no fault loses the annotation that lists them. A release takes it along anyway. */
function withFaultsUnlisted(current: OpenSituation, step: Step | undefined): Step | undefined {
  const patch = step && current.findings.counting.length === 0 && unlistPatch(current.node, NVSENTINEL.events);
  return patch ? { kind: 'quarantine', patch } : step;
}

function heedPast({ episode, now }: OpenSituation): Step | undefined {
  const { offences, probation } = episode;
  if (offences) return park({ code: 'repeat-offender', ...offences });
  const { returns = 0, settle = 0 } = probation ?? {};
  const until = (episode.clearSince ?? now) + settle;
  return now < until ? park({ code: 'probation', returns, until }, until) : undefined;
}

function settle({ ledger, episode, policy, now }: OpenSituation): Step | undefined {
  const until = (episode.clearSince ?? now) + policy.recovery.settle;
  return now < until ? (lastRepair(ledger) ? wait : park)({ code: 'settling', until }, until) : undefined;
}

/** An alert resolves when its exporter is gone. One that did so before the node was back gets time to fire again. */
function awaitAlerts({ ledger, node, policy, now }: OpenSituation): Step | undefined {
  const repair = lastRepair(ledger);
  // After a repair, the wait for a Ready node is the verification's, and has a deadline.
  if (!isReady(node)) return !repair && resolvedBefore(ledger, Infinity) ? park({ code: 'alerts-unseen' }) : undefined;
  const backAt = Math.max(readyChangedAt(node), repair?.bootSeenAt ?? 0, repair?.finishedAt ?? 0);
  const until = backAt + policy.recovery.bootGrace;
  if (now >= until || !resolvedBefore(ledger, backAt)) return undefined;
  return (repair ? wait : park)({ code: 'alerts-unseen', until }, until);
}
