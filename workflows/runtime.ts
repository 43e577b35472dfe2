/** All that the workflows need from whatever runs them: Temporal, or the simulator with its virtual clock. */
import type { FleetActivities, InputOf, NodeActivity, ResultOf } from '../contract/activities.js';
import type { NodeSignal } from '../contract/node.js';
import type { Decision } from '../core/decision.js';

export interface Runtime {
  /** Ends once `isTrue`, or after `timeoutMs`. The summary labels the timer in the Temporal UI. */
  waitUntil(isTrue: () => boolean, timeoutMs?: number, summary?: string): Promise<unknown>;
  /** Markdown for the workflow's page. */
  showDetails(details: string): void;
  /** Whether the history has this many events, or is too large in another way. */
  historyReaches(length: number): boolean;
}

export type Tried<Result> = { result: Result } | { lasting: boolean };

export interface Pending<Result> {
  result: Promise<Result>;
  cancel(): void;
}

export type Listing = Pick<Decision, 'phase' | 'since' | 'fault'>;

export interface NodeRuntime extends Runtime {
  onSignal(handler: (signal: NodeSignal) => void): void;
  /** One try, the quickest way. A failure says whether it needs a person. */
  tryOnce<Name extends NodeActivity>(name: Name, input: InputOf<Name>, summary: string): Promise<Tried<ResultOf<Name>>>;
  /** Tries until it works or is cancelled. */
  keepTrying<Name extends NodeActivity>(name: Name, input: InputOf<Name>, summary: string): Pending<ResultOf<Name>>;
  /** What lists of workflows show, once it is published. */
  published(): { phase?: string; fault?: string };
  publish(listing: Listing): void;
}

export interface BreakerRuntime extends Runtime {
  takeTurn: FleetActivities['keepBooks'];
  protect: FleetActivities['protect'];
}
