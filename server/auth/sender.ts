import type { IncomingEvent } from '../../core/event.js';
import { matchesGlob } from '../../core/selector.js';

/** Someone whose credentials have been checked, and what they may do. */
export interface Sender {
  name: string;
  /** Globs for the nodes that it may speak for. */
  nodes: string[];
  mayForce: boolean;
  /** The node that it runs on, which an event that names none is about. */
  ownNode?: string;
  /** Idempotency keys count per pod, since a monitor's keys may start over with it. */
  podUid?: string;
}

/** Where no token is asked for. */
export const ANYONE: Sender = { name: 'anyone', nodes: ['*'], mayForce: true };

/** Why a call is turned away, with the HTTP status that says so. After a 503 the caller should try again. */
export class Refusal extends Error {
  override readonly name = 'Refusal';

  constructor(
    readonly status: 400 | 401 | 403 | 413 | 503,
    message: string,
  ) {
    super(message);
  }
}

/** Undefined if the sender may speak for the node. */
export function refusalOf(sender: Sender, node: string): Refusal | undefined {
  if (sender.nodes.some((glob) => matchesGlob(glob, node))) return undefined;
  return new Refusal(403, `${sender.name} may speak only for ${sender.nodes.join(', ')}, not for ${node}`);
}

export function checkNode(sender: Sender, node: string): void {
  const refusal = refusalOf(sender, node);
  if (refusal) throw refusal;
}

/** One event that the sender may not send refuses them all. */
export function checkEvents(sender: Sender, events: IncomingEvent[]): void {
  for (const node of new Set(events.map((event) => event.nodeName))) checkNode(sender, node);
  if (sender.mayForce) return;
  events.forEach((event, index) => {
    const override = overrideIn(event);
    if (override) throw new Refusal(403, `events[${index}].${override} is not allowed for ${sender.name}`);
  });
}

/** Skipping a drain means a repair under running work, so it takes the same right as forcing one. */
function overrideIn({ quarantineOverrides, drainOverrides }: IncomingEvent): string | undefined {
  if (quarantineOverrides?.force) return 'quarantineOverrides.force';
  if (drainOverrides?.force) return 'drainOverrides.force';
  return drainOverrides?.skip ? 'drainOverrides.skip' : undefined;
}
