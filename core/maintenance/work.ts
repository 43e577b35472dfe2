/** Work that a person or a maintenance has asked of one node. It is no fault, and waits its turn with the node in service. */
import type { Stamp } from '../stamp.js';

/** One handing of a node to its workflow. A maintenance counts them, so that a late one is known for what it is. */
export interface Handover {
  maintenance: string;
  /** A name can be used again once its maintenance has expired. */
  maintenanceId: string;
  number: number;
}

export interface PlannedWork {
  /** An action or a ladder. */
  action: string;
  by: string;
  at: number;
  reason: string;
  handover?: Handover;
  machineUid?: string;
  deadline?: number;
  /** The episode that serves it. There is none while a fault or a hold goes first. */
  episode?: number;
  /** Once its permit has come: the stamp of the `RepairRequested` that takes the node through its repair. */
  request?: Stamp;
  cordoned?: true;
  /** It has been taken back, and the node is on its way back into service. */
  recalled?: true;
  /** What the node waits for, while it cannot go on without a person. */
  stuck?: string;
}

export type WorkResult = 'done' | 'failed' | 'recalled' | 'taken-back' | 'node-gone';

export interface FinishedWork extends Handover {
  result: WorkResult;
  why?: string;
}

export type WorkView = Pick<PlannedWork, 'action' | 'by' | 'reason'> & { maintenance?: string };

export function workView({ action, by, reason, handover }: PlannedWork): WorkView {
  return { action, by, reason, maintenance: handover?.maintenance };
}

export function describeWork({ action, by, reason, maintenance }: WorkView): string {
  return `${action}${maintenance ? ` for the maintenance ${maintenance}` : ''} (${by}: ${reason})`;
}
