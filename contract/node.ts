import { defineSearchAttributeKey } from '@temporalio/common';
import { defineSignal } from '@temporalio/workflow';

export const NODE_WORKFLOW = 'nodeWorkflow';
export const SWEEP_WORKFLOW = 'sweepWorkflow';
export const SWEEP_SCHEDULE = 'sweep';

export function nodeWorkflowId(node: string): string {
  return `node/${node}`;
}

export interface NodeInput {
  node: string;
}

export interface SweepInput {
  sweeps: number;
  intervalMs: number;
}

/** Only for people who read the history. The workflow looks at the ledger, whatever a signal says. */
export interface Nudge {
  revision: number;
  summary: string;
}

export type NodeSignal = 'healthEvent' | 'wake' | 'retry';

export const healthEventSignal = defineSignal<[Nudge]>('healthEvent');

/** Something else has changed: the Node, a limit, the config, or an operator's command. */
export const wakeSignal = defineSignal<[Nudge]>('wake');

/** Starts a failing step again, without waiting for its back-off. */
export const retrySignal = defineSignal<[Nudge]>('retry');

export const PHASE_ATTRIBUTE = defineSearchAttributeKey('LazaretPhase', 'KEYWORD');
export const SINCE_ATTRIBUTE = defineSearchAttributeKey('LazaretSince', 'DATETIME');
export const FAULT_ATTRIBUTE = defineSearchAttributeKey('LazaretFault', 'KEYWORD');
