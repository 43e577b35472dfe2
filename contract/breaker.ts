import { defineSignal, defineUpdate } from '@temporalio/workflow';
import type { PermitRequest } from '../core/limits/breaker-state.js';
import type { BreakerCommand } from '../core/limits/upkeep.js';

export const BREAKER_WORKFLOW = 'breakerWorkflow';
export const BREAKER_ID = 'breaker';

/** A queue of its own, because node workflows that wait for an answer could take every slot of a shared one. */
export function breakerQueue(taskQueue: string): string {
  return `${taskQueue}-breaker`;
}

export interface BreakerInput {
  /** The run continues as new at this many events. A worker that takes it over has to replay them. */
  maxHistoryLength?: number;
  /** For tests, from which the routine look would hide a lost wake-up. */
  idleRoutineMs?: number;
}

export interface Answer {
  node: string;
  granted: boolean;
  why?: string;
}

export interface PassResult {
  tried: number;
  marked: number;
  /** Whether another pass is needed. */
  anyUrgent: boolean;
}

/** Marks the nodes that have a new fault, many at a time. */
export const protectUpdate = defineUpdate<PassResult>('protect');

export const askUpdate = defineUpdate<Answer[], [PermitRequest[]]>('ask');

/** Answers whether it changed anything. */
export const commandUpdate = defineUpdate<boolean, [BreakerCommand]>('command');

/** Room may have come free, and these nodes may have given permits back. */
export const reviewSignal = defineSignal<[nodes?: string[]]>('review');
