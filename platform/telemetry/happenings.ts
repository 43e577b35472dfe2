import { EventEmitter } from 'node:events';
import type { IncomingEvent } from '../../core/event.js';
import type { Node, Pod } from '../../core/kubernetes.js';
import type { Ledger } from '../../core/ledger.js';
import type { NodePatch } from '../../core/marks/patch.js';

export interface Happenings {
  eventsStored: [events: IncomingEvent[], seconds: number];
  eventsOptedOut: [count: number];
  ledgerSaved: [before: Ledger, after: Ledger];
  nodePatched: [before: Node, patch: NodePatch];
  podDeletedByPolicy: [pod: Pod];
}

/** What this process has just done, for metrics that are optional. A listener must not throw. */
export const happenings = new EventEmitter<Happenings>();
