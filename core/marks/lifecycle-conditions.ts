/** Kubernetes' own Node conditions for drains and maintenance. Nothing of ours decides by them. */
import { timeText } from '../duration.js';
import { conditionOf, type Condition, type Node } from '../kubernetes.js';
import type { Ledger } from '../ledger.js';
import { describeWork, workView } from '../maintenance/work.js';
import { episodeRequests } from '../repair/episode-requests.js';
import { isAttempt, isInFlight } from '../repair/request.js';
import { clip, printable } from '../text.js';
import { recordOn } from './record.js';

const TYPES = ['MaintenancePlanned', 'DrainInProgress', 'Drained', 'MaintenanceInProgress'];
const OURS = 'Lazaret';

export function isOurLifecycle({ type, reason = '' }: Condition): boolean {
  return TYPES.includes(type) && reason.startsWith(OURS);
}

/** What to write. A condition that another writer has set to True is left alone, and ours end when the setting does. */
export function lifecycleChanges(ledger: Ledger, node: Node, enabled: boolean, now: number): Condition[] {
  const { cause, text } = causeOf(ledger);
  const states = statesOf(ledger, node);
  return TYPES.flatMap((type) => {
    const current = conditionOf(node, type);
    const isTrue = enabled && states[type];
    const mayWrite = current?.status === 'True' ? isOurLifecycle(current) : isTrue;
    const wanted = isTrue
      ? { type, status: 'True', reason: OURS + cause, message: clip(printable(text), 300) }
      : { type, status: 'False', reason: `${OURS}Done`, message: '' };
    const isSame = current?.status === wanted.status;
    if (!mayWrite || (isSame && current.reason === wanted.reason && current.message === wanted.message)) return [];
    return { ...wanted, lastTransitionTime: isSame ? current.lastTransitionTime : timeText(now) };
  });
}

/** A drain of one GPU's pods is none of the Node. */
function statesOf(ledger: Ledger, node: Node): Record<string, boolean> {
  const { episode, planned, hold } = ledger;
  const isOut = !!recordOn(node)?.cordon && !!episode && !episode.ending;
  const drain = episode?.drain?.gpus.length === 0 ? episode.drain : undefined;
  const draining = drain
    ? drain.report?.blockers.length !== 0
    : episodeRequests(ledger, 'external-drain').some(isInFlight);
  const drained = isOut && !draining && !!(drain ?? episode.emptied);
  const hasBegun = episodeRequests(ledger, 'repair').some(isAttempt) || (drained && !!hold);
  return {
    MaintenancePlanned: !!planned && !planned.recalled && !(planned.cordoned && hasBegun),
    DrainInProgress: isOut && draining,
    Drained: drained,
    MaintenanceInProgress: isOut && hasBegun,
  };
}

function causeOf({ node, planned, hold }: Ledger): { cause: string; text: string } {
  if (hold) return { cause: 'Hold', text: `on hold for ticket ${hold.ticket}` };
  if (planned) return { cause: 'PlannedWork', text: describeWork(workView(planned)) };
  return { cause: 'Repair', text: `see lazaret status ${node}` };
}
