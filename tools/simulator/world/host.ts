import type { Context } from '../../../activities/context.js';
import { KubeError } from '../../../platform/kube/errors.js';
import { Conflict } from '../../../platform/store/documents.js';
import type { Clock } from './clock.js';
import { Outage, type Link, type Network } from './network.js';

/** What the simulated workflows run on. */
export interface Host {
  clock: Clock;
  network: Network;
  contextOver(link: Link): Context;
}

/** Lets a failure that Lazaret has to expect pass. Any other is a bug, and ends the simulation. */
export function tolerate(clock: Clock, error: unknown): void {
  if (!isExpected(error)) clock.fail(error);
}

function isExpected(error: unknown): boolean {
  return (
    [Outage, Conflict, KubeError].some((kind) => error instanceof kind) ||
    (error instanceof DOMException && error.name === 'TimeoutError') ||
    (error instanceof Error && isExpected(error.cause))
  );
}
