import { defineSignal, defineUpdate } from '@temporalio/workflow';
import type { PermitRequest } from '../core/limits/books.js';
import type { BreakerCommand } from '../core/limits/upkeep.js';

export const BREAKER_WORKFLOW = 'breakerWorkflow';
export const BREAKER_ID = 'breaker';

/** A queue of its own, because node workflows that wait for an answer could take every slot of a shared one. */
export function breakerQueue(taskQueue: string): string {
  return `${taskQueue}-breaker`;
}

export interface Answer {
  node: string;
  granted: boolean;
  why?: string;
}

export const askUpdate = defineUpdate<Answer[], [PermitRequest[]]>('ask');
export const commandUpdate = defineUpdate<void, [BreakerCommand]>('command');

/** Room may have come free. */
export const reviewSignal = defineSignal('review');
