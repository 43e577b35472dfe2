/** Why a request to a provider has ended, or is being withdrawn. */
import { formatDuration } from '../duration.js';
import { clip, printable } from '../text.js';
import { word, type ReasonOf } from './table.js';

type Said = { said: string | undefined };

const said = ({ said }: Said): string | undefined => said;

const WORDING = {
  // In the provider's own words.
  reported: said,
  refused: said,
  unfit: said,
  busy: said,
  deleted: ({ said }: Said) => said ?? 'its request was deleted',

  'never-arrived': () => 'its request never arrived',
  'not-needed': () => 'it is no longer needed',
  restarted: () => 'a person asked for it anew',
  'timed-out': ({ timeout }: { timeout: number }) => `it timed out after ${formatDuration(timeout)}`,
  'never-ran': ({ said }: Said) => `it did not begin${said ? `: ${said}` : ''}`,
  'node-down': ({ timeout }: { timeout: number }) => `the node has not been Ready for ${formatDuration(timeout)}`,
  'no-verdict': () => 'the validator gave no result',
  'node-gone': () => 'the node is gone',
  'taken-back': () => 'someone took the node back',
  'drain-forced': () => 'a person forced the drain',
  abandoned: ({ by }: { by: string }) => `${by} abandoned it`,
  'tried-by-nvsentinel': () => 'NVSentinel tried it, and the fault stayed',
  'lost-in-restore': () => 'its end was lost when the database was restored',
  'verification-failed': ({ said }: Said) => `verification failed: ${said}`,
  'still-lacking': ({ lacking }: { lacking: Shortfall }) =>
    `verification failed: waited in vain for ${describeShortfall(lacking)}`,
};

export type Ending = ReasonOf<typeof WORDING>;

/** What a repaired node lacks before it can be verified. */
export type Shortfall = { code: 'not-ready' } | { code: 'gpus'; wanted: number; found: number };

export function describeEnding(ending: Ending): string | undefined {
  const text = word(WORDING, ending);
  return text && providerText(text);
}

export function describeShortfall(lacking: Shortfall): string {
  if (lacking.code === 'not-ready') return 'the node to be Ready';
  return `${lacking.wanted} allocatable GPUs (it has ${lacking.found})`;
}

/** A provider's words, made fit to store and to show. */
export function providerText(text: string): string {
  return clip(printable(text), 500);
}
