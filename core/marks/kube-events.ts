import { conditionOf, type Node } from '../kubernetes.js';
import { firstSeen, type Fault, type Ledger } from '../ledger.js';
import { millisecondsOf } from '../stamp.js';
import { waitText, type Status } from '../status.js';
import { compareText } from '../text.js';
import { conditionEntry, isReported } from './conditions.js';

/** A Kubernetes Event to be. Those with the same reason and occasion are one. */
interface KubeEvent {
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
  occasion: string;
}

const MAX_FAULT_EVENTS = 10;
const FLAPPING_PERIOD_MS = 10 * 60_000;
const RECENT_MS = 60_000;

/** For the newest faults that no condition shows. One that keeps coming back is one Event in ten minutes. */
export function faultEvents(node: Node, faults: Fault[]): KubeEvent[] {
  // By us, or by NVSentinel's connector.
  const isShown = ({ event }: Fault): boolean =>
    event.isFatal && conditionOf(node, event.checkName)?.reason === `${event.checkName}IsNotHealthy`;
  return faults
    .filter((fault) => isReported(fault) && !isShown(fault))
    .sort((a, b) => compareText(firstSeen(b), firstSeen(a)))
    .slice(0, MAX_FAULT_EVENTS)
    .map((fault) => ({
      type: 'Warning',
      reason: `${fault.event.checkName}IsNotHealthy`,
      message: conditionEntry(fault.event),
      occasion: `${fault.id} ${Math.floor(millisecondsOf(firstSeen(fault)) / FLAPPING_PERIOD_MS)}`,
    }));
}

/** For what the node waits for, or for how its episode has just ended. */
export function episodeEvents({ episode, lastEpisode }: Ledger, status: Status | undefined, now: number): KubeEvent[] {
  if (status) {
    const type = status.phase === 'held' || status.phase === 'needs-attention' ? 'Warning' : 'Normal';
    const occasion = `${episode?.number} ${status.waitingFor}`;
    return [{ type, reason: reasonFor(status.phase), message: `Waiting for ${waitText(status)}`, occasion }];
  }
  if (episode || !lastEpisode || now - lastEpisode.endedAt >= RECENT_MS) return [];
  const { number, outcome } = lastEpisode;
  const message = `Episode ${number} ended: ${outcome}`;
  return [{ type: 'Normal', reason: reasonFor(outcome), message, occasion: String(number) }];
}

/** `needs-attention` becomes `LazaretNeedsAttention`. */
function reasonFor(name: string): string {
  return `Lazaret${name.replace(/(?:^|-)(\w)/g, (_match, letter: string) => letter.toUpperCase())}`;
}
