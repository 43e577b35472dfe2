import type { Send } from '../../test/support/grpc-sender.js';
import type { Lab } from '../lab/lab.js';
import type { Report } from '../lab/senders.js';

export interface Contender {
  name: string;
  /** Whether it goes on from a cordon to a repair request. */
  repairs: boolean;
  /** Its drains and its backlog take many seconds and hardly vary, so one sample of each is enough. */
  slow?: boolean;
  start(lab: Lab): Promise<Controls>;
}

export interface Controls {
  report: Report;
  /** Only for one that takes health events. */
  send?: Send;
  /** Only for one that does not drain a node after a report. */
  drain?: (nodes: string[]) => Promise<unknown>;
}
