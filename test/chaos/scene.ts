import type { Roster } from './roster.js';
import type { Scheduler } from './scheduler.js';
import type { Senders } from './senders.js';
import type { Stage } from './stage.js';
import type { Witness } from './witness.js';

/** What all who act in a storm share. */
export interface Scene {
  stage: Stage;
  witness: Witness;
  senders: Senders;
  roster: Roster;
  scheduler: Scheduler;
  names: string[];
  /** No new fault is raised after this, and no maintenance started. */
  calm: AbortSignal;
  /** What has not happened by then never will. */
  giveUp: AbortSignal;
}
