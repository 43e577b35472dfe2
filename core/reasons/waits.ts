/** A node's wait as data, and the one way from there to English. */
import type { Phase } from '../phases.js';
import { INCIDENT_WAITS } from './incidents.js';
import { NODE_WAITS } from './node-waits.js';
import { RECOVERY_WAITS } from './recovery-waits.js';
import { retryCommand } from './remedies.js';
import { REQUEST_WAITS } from './request-waits.js';
import { RESTORE_WAITS } from './restores.js';
import { word, type ReasonOf } from './table.js';
import { asksPerson, says, type Words } from './words.js';

const WORDING = { ...NODE_WAITS, ...INCIDENT_WAITS, ...RECOVERY_WAITS, ...REQUEST_WAITS, ...RESTORE_WAITS };

export type WaitReason =
  | ReasonOf<typeof WORDING>
  /** A person is needed whatever else goes on. */
  | { code: 'alongside'; main: WaitReason; meanwhile: WaitReason }
  /** In dry run, a node whose next step is to wait. */
  | { code: 'would-wait'; dryRun: WaitReason; next: WaitReason }
  | { code: 'failing'; step: string; error: string; lasting: boolean; before: WaitReason }
  /** A status of version 1, which stored only its words. */
  | { code: 'worded'; words: Words };

/** The reason, with its words as they are stored and shown. */
export interface Explanation {
  phase: Phase;
  reason?: WaitReason;
  waitingFor: string;
  remedy?: string;
  place?: number;
}

export function explainWait(node: string, reason: WaitReason): Explanation {
  const { phase, waitingFor, remedies, place } = wordsFor(node, reason);
  return { phase, reason, waitingFor: waitingFor.join('; '), remedy: remedies.join(', or ') || undefined, place };
}

export function reasonIn({ reason, phase, waitingFor, remedy, place }: Explanation): WaitReason {
  return reason ?? { code: 'worded', words: { ...says(phase, waitingFor, ...(remedy ? [remedy] : [])), place } };
}

export function wordsFor(node: string, reason: WaitReason): Words {
  switch (reason.code) {
    case 'worded':
      return reason.words;
    case 'alongside': {
      const [main, also] = [wordsFor(node, reason.main), wordsFor(node, reason.meanwhile)];
      return { ...main, waitingFor: [...main.waitingFor, ...after('meanwhile', also)], place: also.place };
    }
    case 'would-wait': {
      const dryRun = wordsFor(node, reason.dryRun);
      const link = `${dryRun.waitingFor.join('; ')}: would wait for`;
      return { ...dryRun, waitingFor: after(link, wordsFor(node, reason.next)) };
    }
    case 'failing': {
      // It comes first, since a table shows only the start.
      const failure = `${reason.step} keeps failing: ${reason.error}`;
      const remedy = `mend the cause, then ${retryCommand(node)}`;
      if (reason.lasting) return asksPerson(failure, remedy);
      const before = wordsFor(node, reason.before);
      return { ...before, waitingFor: [failure, ...after('before that,', before)], remedies: [remedy] };
    }
    default:
      return word(WORDING, reason, node);
  }
}

function after(link: string, { waitingFor: [first, ...rest] }: Words): string[] {
  return [`${link} ${first}`, ...rest];
}
