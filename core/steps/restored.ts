/** What a node may do once the database has been restored from a copy. */
import { activeSilences, silences, type Restore } from '../controls.js';
import { nameFaults } from '../faults/describe.js';
import { reasonToStandAside } from '../managed.js';
import { isMarked } from '../marks/record.js';
import { isDoubtful } from '../restore/doubt.js';
import type { OpenSituation } from '../situation.js';
import { quarantine } from './quarantine.js';
import { park, wait, type Step } from './step.js';

/** Until the state is reconciled, a new fault gets its first marks. Those that a Node has are evidence, and stay. */
export function standStill(current: OpenSituation | undefined, restore: Restore): Step {
  return (current && mayMark(current, restore) ? quarantine(current) : undefined) ?? wait({ code: 'restored' });
}

function mayMark({ node, ledger, episode, findings, policy, now }: OpenSituation, restore: Restore): boolean {
  if (isMarked(node) || episode.ending || episode.stripped || reasonToStandAside(node, policy)) return false;
  if ((ledger.hold?.at ?? 0) > restore.lostUntil) return true;
  const { stops } = restore;
  const lostSilences = stops ? activeSilences(stops, now) : [];
  const fresh = findings.counting.filter(
    ({ fault }) =>
      !isDoubtful(fault, restore) && !lostSilences.some((one) => silences(one, fault.event, node.metadata.labels)),
  );
  return fresh.length > 0 && !stops?.trip;
}

/** Afterwards, no drain, repair or release rests on what may be out of date, until a person has looked at the node. */
export function askPersonAfterRestore(step: Step, { episode, findings, controls, now }: OpenSituation): Step {
  const { restore } = controls;
  if (!restore?.reconciled || episode.waived || (episode.vouchedAt ?? 0) >= restore.reconciled.at) return step;
  if (step.kind === 'withdraw' || step.kind === 'quarantine' || step.kind === 'close') return step;
  const disrupts =
    step.kind === 'askPermit' || step.kind === 'drain' || (step.kind === 'order' && step.plan.purpose !== 'verify');

  const { restored } = episode;
  if (restored && (disrupts || !restored.isFollowed)) {
    const { mayLandUntil = 0 } = restored;
    // While a repair may be under way, the node keeps its disrupt permit.
    if (now < mayLandUntil) return wait({ code: 'kept-after-restore', mayLandUntil }, mayLandUntil);
    return park({ code: 'kept-after-restore' });
  }
  const doubtful = findings.cordoning.map(({ fault }) => fault).filter((fault) => isDoubtful(fault, restore));
  return disrupts && doubtful.length > 0 ? park({ code: 'older-than-restore', faults: nameFaults(doubtful) }) : step;
}
