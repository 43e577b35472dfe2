import type { Phase } from '../phases.js';

/** What a node's wait is called, what it is for, and what a person can do about it. */
export interface Words {
  phase: Phase;
  /** Clauses, which a line joins by semicolons and a page lists. */
  waitingFor: string[];
  /** Alternatives. */
  remedies: string[];
  /** The node's place in the queue at a limit. */
  place?: number;
}

export function says(phase: Phase, waitingFor: string | string[], ...remedies: string[]): Words {
  return { phase, waitingFor: [waitingFor].flat(), remedies };
}

export function asksPerson(why: string | string[], ...remedies: string[]): Words {
  const [first, ...rest] = [why].flat();
  return says('needs-attention', [`a person: ${first}`, ...rest], ...remedies);
}

export function because(why: string | undefined): string {
  return why ? `: ${why}` : '';
}
