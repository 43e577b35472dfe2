import { defineSignal } from '@temporalio/workflow';

export const MAINTENANCE_WORKFLOW = 'maintenanceWorkflow';

export function maintenanceWorkflowId(name: string): string {
  return `maintenance/${name}`;
}

export interface MaintenanceInput {
  name: string;
}

export interface MaintenanceWatch extends MaintenanceInput {
  /** The digest of the news that the workflow has. */
  seen?: string;
}

export interface MaintenanceNews {
  digest: string;
  /** Markdown for the workflow's page. */
  details: string;
  /** The state and the counts, in a line. */
  outcome: string;
  isOver: boolean;
  /** With no node under way: how long it can be left alone. */
  idleMs?: number;
}

/** Its stored plan has changed. */
export const changedSignal = defineSignal('changed');
